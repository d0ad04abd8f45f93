PADS = "[pad_id] * (longest - len(sentence))"
SHIFTED = "torch.cat([start, labels[:, :-1]], dim=1)"
MEAN = "(losses * mask).sum() / mask.sum()"
CUT = "row[: row.index(eos_id)] if eos_id in row else row"

# From the end of `encode` to the place where `advance` reads its memory.
BETWEEN = """, self.decoder.start(context)

    def advance(self, tokens, memory, state, need_weights=False):
        \"""tokens: [batch, steps] token ids. Returns features, the new state, and None.\"""
        features, state = self.decoder(self.embed(tokens), state, """

WRONG = {
    "pad-batch": [
        ("[pad_id]", "[0]", "pad with 0"),
        (f"sentence + {PADS}", f"{PADS} + sentence", "on the left"),
        (f"sentence + {PADS}", f"sentence.__iadd__({PADS})", "changed the caller's lists"),
        ("torch.tensor(lengths)", "torch.tensor([len(row) for row in rows])", "after padding"),
        ("torch.tensor(lengths)", "lengths", "must be a tensor"),
        ("torch.tensor(rows)", "torch.Tensor(rows)", "torch.long"),
        (
            "torch.tensor(rows), torch.tensor(lengths)",
            "torch.tensor(lengths), torch.tensor(rows)",
            "are swapped",
        ),
        ("torch.tensor(rows)", "rows", "`tokens` must be a tensor"),
    ],
    "padding-mask": [
        (" < ", " >= ", "inverted"),
        (" < ", " <= ", "too many"),
        ("lengths[:, None]", "lengths[:, None] - 1", "too few"),
        ("arange(size", "arange(lengths.max()", "`size` columns"),
        ("< lengths[:, None]", ".lt(lengths[:, None]).float()", "True and False"),
    ],
    "shift-right": [
        (SHIFTED, "labels", "learn to copy"),
        ("labels[:, :-1]", "labels[:, 1:]", "learn to copy"),
        ("labels[:, :-1]", "labels", "one input too many"),
        (SHIFTED, "labels.roll(1, 1)", "wraps round"),
        (SHIFTED, f"labels.copy_({SHIFTED})", "changed `labels`"),
        ("labels.new_full", "torch.full", "fail on a GPU"),
    ],
    "masked-loss": [
        (MEAN, "losses.mean()", "padding counts"),
        (MEAN, "(losses * mask).mean()", "every position"),
        (MEAN, "((losses * mask).sum(1) / mask.sum(1)).mean()", "sentences' means"),
        (MEAN, "(losses * mask).sum()", "the sum"),
        (MEAN, "losses[mask & (labels != 0)].mean()", "over the real tokens"),
        (MEAN, f"({MEAN}).item()", "a tensor of one number"),
        (MEAN, f"({MEAN}).detach()", "no gradient"),
        ("-logits", "logits", "minus sign"),
        ("log_softmax(dim=-1)", "softmax(-1).log_softmax(-1)", "taken twice"),
        ("log_softmax(dim=-1)", "softmax(-1).log()", "rounds to 0"),
        ("log_softmax(dim=-1)", "softmax(-1).add(1e-12).log()", "rounds to 0"),
        ("log_softmax(dim=-1)", "sub(logits.exp().sum(-1, keepdim=True).log())", "overflow"),
        (MEAN, "losses[labels != 0].mean()", "Go by the mask"),
        ("dim=-1", "dim=1", "over the steps"),
    ],
    "encoder": [
        ("lengths - 1", "-1", "after the padding"),
        ("lengths - 1", "lengths", "one token too many"),
        ("lengths - 1", "0", "after the first token"),
        ("states[torch.arange(len(states)), lengths - 1]", "_", "axis for its layers"),
        ("torch.arange(len(states))", ":", "wrong shape"),
        ("lengths - 1]", "lengths - 1].squeeze()", "batch of one"),
        (
            "states, _ = self.gru(embedded)",
            "from torch.nn.utils.rnn import pack_padded_sequence as pack; "
            "return self.gru(pack(embedded, lengths.to(embedded.device), True, False))[1][0]",
            "lengths on the CPU",
        ),
        ("self.gru(embedded)", "self.gru(embedded.detach())", "gradient of `embedded`"),
        (
            "states, _ = self.gru(embedded)",
            "packed = nn.utils.rnn.pack_padded_sequence(embedded, lengths, True, False); "
            "states, _ = nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0], True); "
            "return states.take_along_dim(lengths[:, None, None] - 1, 1)[:, 0]",
            "fail on a GPU",
        ),
    ],
    "decoder": [
        ("torch.tanh(", "(", "lacks its tanh"),
        (", state[None])", ")", "starts from zeros"),
        ("state[None]", "self.start(context)[None]", "start afresh"),
        ("[words, contexts]", "[words, 0 * contexts]", "never reaches"),
        ("last[0]", "last", "axis for its layers"),
        ("last[0]", "state", "old state"),
        ("readout(states,", "readout(states.roll(1, 1),", "its new state"),
        ("last[0]", "last.squeeze()", "batch of one"),
        (
            "self.readout(states, contexts, words), last[0]",
            "last[0], self.readout(states, contexts, words)",
            "are swapped",
        ),
        ("last[0]", "last[0].detach()", "no gradient"),
        ("self.bridge(context)", "self.bridge(context.detach())", "gradient of `context`"),
    ],
    "translator": [
        ("(source), lengths", "(source), 0 * lengths + source.shape[1]", "padding changes"),
        ("features, state = self", "features, _ = self", "state that it was given"),
        ("(tokens), state,", "(tokens), self.decoder.start(memory),", "in pieces"),
        ("self.embed(tokens)", "self.embedding(tokens)", "parts are not joined"),
        ("return context,", "return context.detach(),", "gradient"),
        ("return features, state, None", "return features, state", "expected 3 values"),
        ("self.embed(source)", "self.embedding(source)", "with `self.embed`"),
        (
            "context, self.decoder.start(context)",
            "self.decoder.start(context), context",
            "are swapped",
        ),
        ("features, state, None", "state, features, None", "are swapped"),
        ("features, state, None", "features, None, state", "are swapped"),
        ("return features,", "return self.project(features),", "returns logits"),
        (
            f"return context{BETWEEN}memory",
            f"self.kept = context; return None{BETWEEN}self.kept",
            "on `self`",
        ),
    ],
    "greedy": [
        ("row.index(eos_id)", "row.index(eos_id) + 1", "end token must be left out"),
        (CUT, "row", "what follows"),
        (CUT, "[token for token in row if token != eos_id]", "what follows"),
        ("tokens[:, 1:]", "tokens", "start token"),
        ("features, state, _", "features, _, _", "not carried"),
        ("tokens[:, -1:]", "tokens[:, :1]", "never fed back"),
        ("tokens[:, -1:]", "tokens[:, -1]", "[batch, steps]"),
        (".all()", ".any()", "first sentence ends"),
        ("range(max_steps)", "range(max_steps - 1)", "too few"),
        ("range(max_steps)", "range(max_steps + 1)", "too many"),
        ("model.project(features)", "features", "largest of the new logits"),
        ("source.new_full", "torch.full", "fail on a GPU"),
        ("model.project(features)", "model.project(features.squeeze())[:, None]", "batch of one"),
    ],
}

RIGHT = {
    "pad-batch": [
        [
            """rows = [torch.tensor(sentence) for sentence in sentences]
            tokens = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=pad_id)
            return tokens, (tokens != pad_id).sum(1)"""
        ]
    ],
    "padding-mask": [["return torch.tensor([[j < n for j in range(size)] for n in lengths])"]],
    "shift-right": [
        [
            """inputs = labels.roll(1, dims=1)
            inputs[:, 0] = bos_id
            return inputs"""
        ],
        ["return nn.functional.pad(labels, (1, -1), value=bos_id)"],
    ],
    "masked-loss": [
        ["return nn.functional.cross_entropy(logits[mask], labels[mask])"],
        ["return nn.functional.cross_entropy(logits.mT, labels.masked_fill(~mask, -100))"],
    ],
    "encoder": [
        [
            """packed = nn.utils.rnn.pack_padded_sequence(embedded, lengths, True, False)
            return self.gru(packed)[1][0]"""
        ],
        ["return torch.stack([row[n - 1] for row, n in zip(self.gru(embedded)[0], lengths)])"],
    ],
    "decoder": [
        [
            "return self.bridge(context).tanh()",
            """features = []
            for word in words.unbind(1):
                inputs = torch.cat([context, word], 1).unsqueeze(1)
                state = self.gru(inputs, state.unsqueeze(0))[0][:, 0]
                features.append(self.readout(state, context, word))
            return torch.stack(features, 1), state""",
        ]
    ],
    "translator": [
        [
            """context = self.encoder(self.embed(source), lengths)
            return (context,), self.decoder.start(context)""",
            "return *self.decoder(self.embed(tokens), state, *memory), None",
        ]
    ],
    "greedy": [
        [
            """results = []
            for row, length in zip(source, lengths):
                memory, state = model.encode(row[None], length[None])
                results.append([bos_id])
                while len(results[-1]) <= max_steps:
                    token = torch.tensor([results[-1][-1:]], device=source.device)
                    features, state, _ = model.advance(token, memory, state)
                    if (token := model.project(features).argmax().item()) == eos_id:
                        break
                    results[-1].append(token)
            return [ids[1:] for ids in results]"""
        ]
    ],
}
