VARIANCE = "(centred * centred).mean(dim=-1, keepdim=True)"

WRONG = {
    "layer-norm": [
        (VARIANCE, "x.var(dim=-1, keepdim=True)", "d − 1"),
        ("* torch.rsqrt(variance + 1e-5)", "/ (variance.sqrt() + 1e-5)", "inside the square root"),
        ("* torch.rsqrt(", "/ (", "its square root"),
        ("x.mean(dim=-1,", "x.mean(dim=1,", "its own components"),
        ("1e-5", "1e-6", "must be 1e-5"),
        ("self.gain * ", "", "depend on `self.gain`"),
        (
            "self.gain * (centred * torch.rsqrt(variance + 1e-5))",
            "self.gain * nn.functional.layer_norm(x, x.shape[-1:])",
            "you call",
        ),
        (
            "(centred * torch.rsqrt(variance + 1e-5))",
            "torch.layer_norm(x, x.shape[-1:])",
            "you call",
        ),
        (
            "self.gain = nn.Parameter(torch.ones(width))",
            "self.norm = nn.LayerNorm(width)",
            "you call",
        ),
        ("torch.rsqrt(variance", "torch.rsqrt(variance.detach()", "gradient of `x`"),
        ("self.gain = ", "self.scale = ", "looks for `gain`"),
        ("1e-5", "10e-5", "ten times"),
        ("(centred * centred).mean", "(centred * centred).sum", "sum the squares"),
    ],
    "feed-forward": [
        ("torch.relu(", "(", "ReLU is missing"),
        ("(x)))", "(x))).relu()", "nothing comes after"),
        ("return ", "return x + ", "the block adds"),
        ("self.hidden(x)", "self.hidden(x.detach())", "gradient of `x`"),
    ],
    "encoder-block": [
        ("x = x + self.dropout", "x += self.dropout", "in place"),
        ("self.feed_norm(x)", "self.attention_norm(x)", "one norm"),
        ("(normed, normed, mask)", "(normed, x, mask)", "normalised copy too"),
        ("normed, mask)", "normed, mask | True)", "and the mask"),
        ("return x + self.dropout(", "return x + (", "self.dropout"),
        ("normed, mask)", "normed, ~mask)", "inverted"),
        ("return x + ", "return self.feed_norm(x) + ", "you add to the normalised copy"),
        ("x = x + ", "x = normed + ", "you add to the normalised copy"),
        (
            "self.dropout(self.feed_forward(self.feed_norm(x)))",
            "nn.functional.dropout(self.feed_forward(self.feed_norm(x)), self.dropout.p)",
            "stays on",
        ),
    ],
    "decoder-block": [
        ("x.device))", "x.device) | True)", "future leaks"),
        ("source_mask, need_weights)", "source_mask)", "need_weights"),
        ("normed = self.cross_norm(x)", "pass", "what each attention is given"),
        (", x.device)", ")", "fail on a GPU"),
        ("x = x + self.dropout(update)", "x = self.dropout(x + update)", "not to the stream"),
        ("(normed, annotations,", "(normed, self.cross_norm(annotations),", "normalised already"),
        ("= self.cross_attention(", "= self.attention(", "depend on `self.cross_attention"),
        (
            "causal_mask(steps, steps, x.device)",
            "~causal_mask(steps, steps, x.device)",
            "causal mask is inverted",
        ),
        (
            "causal_mask(steps, steps, x.device)",
            "causal_mask(steps, steps, x.device).T",
            "upper triangle",
        ),
        (
            "causal_mask(steps, steps, x.device)",
            "causal_mask(steps, steps, x.device).tril(-1)",
            "its own position",
        ),
        ("source_mask, need_weights)", "~source_mask, need_weights)", "the mask is inverted"),
        (
            "return x + self.dropout(self.feed_forward(self.feed_norm(x))), weights",
            "return weights, x + self.dropout(self.feed_forward(self.feed_norm(x)))",
            "are swapped",
        ),
        ("(normed, annotations,", "(normed, annotations.detach(),", "gradient of `annotations`"),
        (
            "x + self.dropout(update)",
            "normed + self.dropout(update)",
            "you add to the normalised copy",
        ),
        ("(normed, normed,", "(normed, x,", "normalised copy too"),
        ("self.dropout(update)", "nn.functional.dropout(update, self.dropout.p)", "stays on"),
    ],
    "embeddings": [
        (" * math.sqrt(self.width)", "", "not multiplied"),
        ("return x + ", "return x + 0 * ", "positions are missing"),
        (".to(x.dtype)", "", "float16"),
        ("weight.T", "weight.detach().T", "no gradient"),
        ("self.table(tokens)", "self.table(tokens).detach()", "no gradient"),
        (".to(x.dtype)", ".to(tokens.dtype)", "whole numbers"),
        ("weight.T", "weight.T * math.sqrt(self.width)", "you multiply the logits"),
        ("weight.T", "weight.T / math.sqrt(self.width)", "you divide the logits"),
        (
            "features @ self.table.weight.T",
            "(features @ self.table.weight.T).softmax(-1)",
            "logits themselves",
        ),
    ],
    "translator": [
        ("self.embed(state)", "self.embeddings(state)", "includes the dropout"),
        ("self.embed(source)", "self.embeddings(source)", "includes the dropout"),
        ("self.encoder_norm(x)", "x", "depend on `self.encoder_norm"),
        ("torch.cat([state, tokens], dim=1)", "torch.cat([0 * state, tokens], dim=1)", "in pieces"),
        ("weights.mean(dim=1)", "weights[:, 0]", "weights of step"),
        ("[:, None, None, :]", "[:, None, None, :] | True", "padding changes"),
        ("weights.mean(dim=1)[:, known:]", "weights.mean(dim=1)", "its own tokens"),
        ("x[:, known:]", "x[:, -1:]", "`steps` axis"),
        ("[:, None, None, :]", "", "lacks an axis"),
        ("mask = padding_mask", "mask = ~padding_mask", "inverted"),
        (
            "(self.encoder_norm(x), mask), source[:, :0]",
            "source[:, :0], (self.encoder_norm(x), mask)",
            "are swapped",
        ),
        (
            "(self.encoder_norm(x), mask), source[:, :0]",
            "self.encoder_norm(x), mask",
            "in place of the first state",
        ),
        ("x[:, known:]", "x", "you return 5"),
        (
            "self.embed(source)",
            "nn.functional.dropout(self.embeddings(source), self.dropout.p)",
            "stays on",
        ),
    ],
    "label-smoothing": [
        ("losses[mask].mean()", "losses.mean()", "padding counts"),
        ("losses[mask].mean()", "(losses * mask).mean()", "every position"),
        ("log_probs.mean(", "log_probs.sum(", "dividing by V"),
        ("log_softmax(dim=-1)", "softmax(-1).log()", "rounds to 0"),
        (
            "losses[mask].mean()",
            "nn.CrossEntropyLoss(label_smoothing=smoothing)(logits[mask], labels[mask])",
            "you call",
        ),
        ("log_probs.mean(", "log_probs.detach().mean(", "gradient of `logits`"),
        ("log_softmax(dim=-1)", "softmax(-1).add(1e-12).log()", "A floor"),
        ("log_probs.mean(dim=-1)", "log_probs.mean(dim=-1) / logits.shape[-1]", "V twice"),
        ("- smoothing * log", "+ smoothing * log", "wrong sign"),
        (
            "losses[mask].mean()",
            "((losses * mask).sum(1) / mask.sum(1)).mean()",
            "sentences' means",
        ),
    ],
    "schedule": [
        ("min(", "max(", "the smaller"),
        ("width**-0.5 * ", "", "1/√d"),
        ("step * warmup**-1.5", "1", "no warm-up"),
        ("return ", "step += 1; return ", "counts from 1"),
        ("step * warmup**-1.5", "step / warmup**3 / 2", "half of w³"),
        ("width**-0.5", "width**-1 / 2", "half of 1/d"),
    ],
}

RIGHT = {
    "layer-norm": [
        [
            """variance, mean = torch.var_mean(x, dim=2, correction=0, keepdim=True)
            return (x - mean) / (variance + 1e-5).sqrt() * self.gain + self.bias"""
        ]
    ],
    "feed-forward": [["return self.output(self.hidden(x).clamp(min=0))"]],
    "encoder-block": [
        [
            """update, _ = self.attention(self.attention_norm(x), self.attention_norm(x), mask)
            y = self.dropout(update) + x
            return self.dropout(self.feed_forward(self.feed_norm(y))) + y"""
        ]
    ],
    "decoder-block": [
        [
            """past = torch.ones(x.size(1), x.size(1), device=x.device).tril().bool()
            h = self.attention_norm(x)
            x = x + self.dropout(self.attention(h, h, past)[0])
            h, a = self.cross_attention(self.cross_norm(x), annotations, source_mask, True)
            x = x + self.dropout(h)
            h = self.feed_forward(self.feed_norm(x))
            return x + self.dropout(h), a if need_weights else None"""
        ]
    ],
    "embeddings": [
        [
            """x = self.width**0.5 * self.table.weight[tokens]
            return x + sinusoids(x.size(1), x.size(2)).to(x)""",
            "return nn.functional.linear(features, self.table.weight)",
        ]
    ],
    "translator": [
        [
            """x, n = self.embed(source), source.size(1)
            mask = padding_mask(lengths, n, source.device).view(-1, 1, 1, n)
            for block in self.encoder:
                x = block(x, mask)
            return [self.encoder_norm(x), mask], source.new_empty(len(source), 0)""",
            """state, new = torch.hstack([state, tokens]), tokens.size(1)
            x = self.embed(state)
            for block in self.decoder:
                x, a = block(x, memory[0], memory[1], need_weights=need_weights)
            a = None if a is None else a[:, :, -new:].mean(1)
            return self.decoder_norm(x)[:, -new:], state, a""",
        ]
    ],
    "label-smoothing": [
        [
            """vocab = logits.size(-1)
            target = nn.functional.one_hot(labels, vocab) * (1 - smoothing) + smoothing / vocab
            return -((target * logits.log_softmax(-1)).sum(-1) * mask).sum() / mask.sum()"""
        ]
    ],
    "schedule": [
        ["return min(step / warmup, math.sqrt(warmup / step)) / math.sqrt(width * warmup)"]
    ],
}
