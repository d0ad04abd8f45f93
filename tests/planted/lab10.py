MASKED = "scores.masked_fill(~real, -math.inf).softmax(dim=-1)"
CELL = "state = self.cell(torch.cat([word, context], dim=-1), state)"
FIRST_STATE = "self.first_state(leftward_summary)"
SCORE = "self.score = nn.Linear(width, 1, bias=False)  # v"
ZEROS = "\n        for layer in (self.query, self.key, self.score): nn.init.zeros_(layer.weight)"
BARE_TABLE = (
    "\n        self.score.table = torch.ones(1)"
    "\n        self.score.register_forward_hook(lambda layer, _, scores: scores * layer.table)"
)
CAUSAL = "places[None, :] <= places[:, None]"
SPLIT = "x.unflatten(-1, (self.heads, -1)).transpose(1, 2)"
BLOCKS = "nn.ModuleList(EncoderBlock(width, heads, dropout) for _ in range(layers))"
CROSS = "self.cross_attention(self.cross_norm(x), annotations, source_mask)"
JOINED = "(weights @ values)"
UNPLACED = "self.embedding({}) * self.embedding.embedding_dim**0.5"
CLIP = "nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)"
CUT = "[row[: row.index(end)] if end in row else row for row in rows]"

WRONG = {
    "bahdanau": [
        ("~real", "real", "wrong way round"),
        ("(~real, -math.inf)", "(real, -1e9)", "wrong way round"),
        ("-math.inf", "0.0", "padding gets attention"),
        (MASKED, "scores.softmax(dim=-1) * real", "before the softmax"),
        ("-math.inf).softmax(dim=-1)", "-1e9).softmax(dim=0)", "over the source's axis"),
        (
            "(source), lengths,",
            "(source), torch.full_like(lengths, source.shape[1]),",
            "leftward network",
        ),
        (FIRST_STATE, "self.first_state(annotations.mean(1).chunk(2, -1)[1])", "first state"),
        ("annotations).squeeze(1)", "annotations).squeeze()", "one sentence"),
        ("self.score(torch.tanh(", "self.score((", "tanh missing"),
        ("return features, state,", "return features, 0 * state,", "one token at a time"),
        ("return features, state,", "return state, features,", "(features, state, weights)"),
        ("(all_weights, dim=1)", "(all_weights, dim=0)", "wrong order"),
        (CELL, CELL.replace("state)", "state.detach())"), "gradient is lost"),
        ("self.key(annotations)", "self.key(annotations).detach()", "reaches `key.weight`"),
        (SCORE, SCORE + ZEROS, "never changes in training"),
        ("self.output(features)", "self.output(features).softmax(-1)", "probabilities"),
        ("self.output(features)", "self.output(features).tanh()", "by heart"),
        (
            "self.output(features)",
            "self.output(F.dropout(features, 0.1))",
            "does not know the mode",
        ),
        (".to(source.device)", "", "fail on a GPU"),
        (SCORE, SCORE + BARE_TABLE, 'register_buffer("table"'),
        ("def project(", "def logits(", "method called `project`"),
    ],
    "loss": [
        (", ignore_index=0", "", "padding counts"),
        ("ignore_index=0", "ignore_index=0, reduction='sum'", "the sum"),
        ("ignore_index=0", "ignore_index=0, label_smoothing=0.1", "smoothing"),
        ("ignore_index=0)", "ignore_index=0).item()", ".item()"),
        ("project(features)", "project(features).softmax(-1)", "twice"),
        ("model.project(features)", "model(batch.source, batch.target_input)", "has a `forward`"),
        ("batch.target_input", "batch.labels", "fed the labels"),
        (
            "logits.flatten(0, 1), batch.labels.flatten()",
            "logits[:, :-1].mT, batch.labels[:, 1:]",
            "shift",
        ),
    ],
    "training-loop": [
        ("optimizer.zero_grad()", "pass", "zero_grad"),
        ("optimizer.step()", "pass", "never change"),
        ("loss.backward()", "loss.backward", "backward()"),
        ("model.train()", "pass", "model.train()"),
        (CLIP, "pass", "Clip"),
        (CLIP, "nn.utils.clip_grad_value_(model.parameters(), 1.0)", "whole gradient to 1"),
        ("max_norm=1.0", "max_norm=5.0", "whole gradient to 1"),
        ("min(rising, falling)", "0", "stays at 0"),
        ("peak_rate * min", "peak_rate * peak_rate * min", "only one of the two"),
        ("min(rising, falling)", "1", "rate never changes"),
        ("min(rising, falling)", "min(1, falling)", "no warm-up"),
        ("min(rising, falling)", "min(rising, 1)", "must fall"),
        ("peak_rate * min", "0.001 * min", "must be `peak_rate`"),
        ("model.train()\n", "model.train()\n    batches = batches * 2\n", "one pass"),
        (
            "rising, falling =",
            "optimizer = torch.optim.Adam(model.parameters()); rising, falling =",
            "make it once",
        ),
        ("report(step,", "report(step - 1,", "from 1"),
        ("loss.item()", "loss", "loss.item()"),
        ("batch.to(device)", "batch", "fail on a GPU"),
        ("model.train()", 'model.to("cpu").train()', "where it is"),
        ("steps / 10", "steps * 0.8", "too long"),
    ],
    "greedy": [
        ("model.eval()", "pass", "model.eval()"),
        ("torch.no_grad()", "torch.enable_grad()", "no_grad"),
        ("features, state, _", "features, _, _", "same state twice"),
        ("written[:, -1:]", "written", "only the newest"),
        ("written[:, -1:]", "written[:, -1]", "[batch, steps]"),
        ("model.project(features)", "features", "likeliest token"),
        (".any(dim=1).all()", ".any()", "cut short"),
        ("break", "pass", "Stop then"),
        (".argmax(dim=-1)", ".squeeze().argmax(-1).unsqueeze(1)", "one sentence"),
        ("written[:, 1:]", "written", "start token out"),
        ("row.index(end)]", "row.index(end) + 1]", "end token out"),
        (CUT, "[sum(rows, [])] * len(rows)", "share one list"),
        (CUT, "rows", "past its end token"),
        ("range(max_steps)", "range(max_steps - 1)", "`max_steps`"),
        (", device=source.device", "", "fail on a GPU"),
    ],
    "transformer": [
        (CAUSAL, "places[None, :] + places[:, None] >= 0", "future leaks"),
        (CAUSAL, f"({CAUSAL}) | self.training", "leaks in training mode"),
        (CAUSAL, "places[None, :] >= places[:, None]", "causal mask is the wrong way round"),
        (CAUSAL, "places[None, :] > places[:, None]", "wrong way round"),
        (CAUSAL, "places[None, :] < places[:, None]", "see itself"),
        ("block(x, source_mask)", "block(x, source_mask | True)", "encoder's self-attention"),
        (CROSS, CROSS.replace("source_mask", "source_mask | True"), "padding gets attention"),
        (SPLIT, "x.reshape(len(x), self.heads, x.shape[1], -1)", "`transpose`"),
        (f"{JOINED}.transpose(1, 2).flatten(2)", f"{JOINED}.reshape(x.shape)", "`transpose`"),
        ("self.embed(source)", UNPLACED.format("source"), "order of the source"),
        ("self.embed(target)", UNPLACED.format("target"), "target gets no positions"),
        ("self.embed(target)", "torch.cat([self.embed(state), self.embed(tokens)], 1)", "not 0"),
        ("return features, target,", "return features, state,", "starts afresh"),
        ("x[:, known:]", "x", "its own tokens"),
        ("x[:, known:]", "x[:, -1:]", "`steps` axis"),
        ("weights.mean(dim=1)", "weights", "average over any heads"),
        (BLOCKS, BLOCKS.replace("nn.ModuleList", "list"), "`nn.ModuleList`"),
        (BLOCKS, "nn.ModuleList([EncoderBlock(width, heads, dropout)] * layers)", "same block"),
        ("self.heads = heads", "self.heads = 1", "number of heads"),
        ("self.encoder_norm(x)", "x", "reaches `encoder_norm.weight`"),
        ("std=1 / math.sqrt(width)", "std=1", "first loss"),
        ("length, width, tokens.device", "length, width, None", "fail on a GPU"),
        ("arange(length, device=device)", "arange(50, device=device)[:length]", "128 tokens"),
        (JOINED, "F.scaled_dot_product_attention(queries, keys, values, mask)", "you call"),
        (
            "return self.output(joined)",
            "return nn.TransformerEncoderLayer(x.shape[-1], 1)(joined)",
            "you call",
        ),
    ],
    "patient-a": [
        ('"no source positions"', '"source ignored"', "changing a word of the source"),
        ('"no source positions"', '"positions"', "one of these strings"),
    ],
    "patient-b": [
        ('"cut gradient"', '"large logits"', "first loss"),
        ('"cut gradient"', "None", "one of these strings"),
    ],
    "patient-c": [
        ('"stepwise"', '"future leaks"', "logits of earlier steps"),
        ('"stepwise"', '"padding"', "padded batch"),
    ],
}


def designs(name, *others):
    """These answers replace the whole stub, and keep nothing of it but its name."""
    return [[f"pass\nfrom planted.lab10_designs import {other} as {name}"] for other in others]


RIGHT = {
    "bahdanau": designs("Bahdanau", "TwoLSTMs", "OneAtATime"),
    "loss": designs("batch_loss", "loss_of_real_features"),
    "training-loop": designs("train_model", "loop_with_a_scheduler", "loop_from_a_rate_of_zero"),
    "greedy": designs("greedy", "greedy_one_at_a_time", "greedy_that_pads"),
    "transformer": designs("Transformer", "PostNormCached", "LargeEmbeddings", "Alibi"),
    "patient-a": [['return "No source positions"']],
    "patient-b": [['return " cut  gradient"']],
    "patient-c": [['return "STEPWISE"']],
}
