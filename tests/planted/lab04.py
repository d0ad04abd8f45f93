DRAW = "random.Random(seed).sample(fitting, count)"

WRONG = {
    "attend": [
        ("hidden[-1]", "hidden[0]", "bottom layer"),
        ("transpose(0, 1)", "reshape(len(valid_lens), len(outputs), -1)", "mixes up"),
        ("annotations, valid_lens)", "annotations, None)", "padding gets weight"),
        ("hidden[-1]", "hidden[-1].detach()", "gradient of `hidden`"),
    ],
    "decoder": [
        ("top, hidden = ", "top, _ = ", "only the first step"),
        ("dim=1)), (outputs, hidden, valid_lens)", "dim=1)), state", "after the last step"),
        ("tops, self.kept_weights = [], []", "tops = []", "new list"),
        ("[word, context]", "[word, 0 * context]", "each step must look"),
        ("torch.cat(tops, dim=1)", "torch.cat(tops, dim=1).squeeze()", "batch of one"),
        ("(outputs, hidden, valid_lens)", "(hidden, outputs, valid_lens)", "are swapped"),
        ("dim=1)), (outputs", "dim=1)).softmax(-1), (outputs", "raw logits"),
    ],
    "to-text": [
        ('words.index("<eos>")]', 'words.index("<eos>")] + [""]', "space is left"),
        ('words.index("<eos>")', 'words.index("<eos>") + 1', "before the first"),
        ("else words)", "else words[:-1])", "keep every word"),
    ],
    "attention-map": [
        (":valid_len]", ": valid_len - 1]", "<eos> column is missing"),
        (":valid_len]", ": valid_len + 1]", "is padding"),
        ("[sentence, 0", "[0, 0", "first sentence"),
    ],
    "unseen": [
        ("not in seen", "in seen", "source is new"),
        ("tidy(pair[0]) not in seen", "pair not in training_pairs", "different translation"),
        ("tidy(pair[0]) not in", "pair[0] not in", "after `tidy`"),
        ("{tidy(source)", "{source", "after `tidy`"),
        ("for pair in pairs", "for pair in dict(pairs).items()", "both be kept"),
    ],
    "sample": [
        ("< num_steps", "< num_steps - 1", "too few"),
        (" < ", " <= ", "does not fit"),
        ("all(", "any(", "does not fit"),
        ("tidy(side)", "side", "does not fit"),
        (DRAW, "fitting[:count]", "same pairs"),
        (DRAW, "random.Random(seed).choices(fitting, k=count)", "drawn twice"),
        ("Random(seed)", "Random()", "two samples"),
    ],
    "encoder": [
        ("return outputs, hidden", "return self.rnn(embedded)", "after the padding"),
        ("return outputs, hidden", "return outputs, hidden[[-1, -1]]", "top layer's state"),
        (", total_length=len(embedded)", "", "total_length"),
        ("valid_lens.cpu()", "valid_lens", "lengths on the CPU"),
        ("return outputs, hidden", "return hidden, outputs", "are swapped"),
        ("outputs, _ = nn", "outputs = nn", "is a tuple"),
        ("outputs, _ = nn", "_ = nn", "still packed"),
        (
            "return outputs, hidden",
            "return outputs * (valid_lens > 0)[:, None], hidden",
            "`valid_lens` on the CPU",
        ),
    ],
}

RIGHT = {
    "attend": [
        [
            """keys = outputs.permute(1, 0, 2)
            return attention(hidden[-1:].permute(1, 0, 2), keys, keys, valid_lens)"""
        ]
    ],
    "decoder": [
        [
            """outputs, hidden, lens = state
            logits, kept = [], []
            for i in range(tokens.shape[1]):
                context = attend(self.attention, hidden, outputs, lens)
                kept.append(self.attention.attention_weights)
                x = torch.cat((context, self.embedding(tokens[:, i : i + 1])), 2)
                _, hidden = self.rnn(x, hidden)
                logits.append(self.dense(hidden[-1]))
            self.kept_weights = kept
            return torch.stack(logits, 1), [outputs, hidden, lens]"""
        ]
    ],
    "to-text": [['return " ".join(vocab.to_tokens(ids)).split("<eos>")[0].strip()']],
    "attention-map": [
        ["return torch.cat([w[0] for w in weights], 1)[sentence, :steps, :valid_len]"]
    ],
    "unseen": [
        ["return [(s, t) for s, t in pairs if all(tidy(s) != tidy(p[0]) for p in training_pairs)]"]
    ],
    "sample": [
        [
            """kept = [p for p in pairs if max(len(tidy(x).split()) for x in p) + 1 <= num_steps]
            random.Random(seed).shuffle(kept)
            return kept[:count]"""
        ]
    ],
    "encoder": [
        [
            """x = self.embedding(tokens).transpose(0, 1)
            ends = [self.rnn(x[:n, b : b + 1])[1] for b, n in enumerate(valid_lens.tolist())]
            return self.rnn(x)[0], torch.cat(ends, dim=1)"""
        ],
        [
            """hidden, outputs = None, []
            for j, word in enumerate(self.embedding(tokens.T)):
                top, new = self.rnn(word[None], hidden)
                going = (j < valid_lens.to(word.device))[None, :, None]
                hidden = new if hidden is None else torch.where(going, new, hidden)
                outputs.append(top)
            return torch.cat(outputs), hidden"""
        ],
    ],
}
