WRONG = {
    "rms-norm": [
        (".mean(", ".sum(", "not their sum"),
        ("self.weight * x", "x", "the gain"),
        (" + 1e-5).sqrt()", ").sqrt().add(1e-5)", "inside the square root"),
        ("        return", "        x = x - x.mean(-1, keepdim=True)\n        return", "the mean"),
    ],
    "swiglu": [
        ("F.silu", "torch.sigmoid", "not a sigmoid"),
        ("gate_proj(x)) * self.up_proj", "up_proj(x)) * self.gate_proj", "not on `up_proj`"),
    ],
    "rope": [
        ("arange(start, start + steps", "arange(steps", "`start`"),
        ("angles.sin()", "-angles.sin()", "wrong way"),
        ("* base **", "* 10_000 **", "`base`"),
        ("2, device=x.device)", "2)", "fail on a GPU"),
    ],
    "attention": [
        (".tril(start)", ".tril()", "after the cached tokens"),
        ("y.repeat_interleave(sharing, 1)", "y.repeat(1, sharing, 1, 1)", "neighbouring heads"),
        ("*copies, mask", "*copies", "causal mask"),
        ("rotate(y, start,", "rotate(y, 0,", "turn from there on"),
        ("flatten(2)), (keys, values)", "flatten(2)), copies", "`groups` axis"),
        (", device=x.device", "", "fail on a GPU"),
    ],
    "block": [
        ("x = x + found", "x = self.input_layernorm(x) + found", "the stream itself"),
        ("mlp(self.post_attention_layernorm", "mlp(self.input_layernorm", "a norm of its own"),
        ("(x), past)", "(x), None)", "give `past`"),
        ("x = x + found", "x += found", "in place"),
        (
            "x + self.mlp(self.post_attention_layernorm(x))",
            "x.add_(self.mlp(self.post_attention_layernorm(x)))",
            "training would fail",
        ),
    ],
    "model": [
        ("self.norm(x)", "x", "last norm"),
        ("weight.T", "weight.data.T", "gradient"),
        ("block(x, past)", "block(x, None)", "its own entry"),
        (
            "        return self",
            "        if cache:\n            cache[:] = longer\n        return self",
            "a new one",
        ),
    ],
    "loss": [
        ("windows[:, 1:]", "windows[:, :-1]", "*after*"),
        (".flatten())", '.flatten(), reduction="sum")', "not the sum"),
        (".flatten())", ".flatten()).detach()", "gradient"),
    ],
    "chances": [
        ("p.cumsum(0) - p <", "p.cumsum(0) <=", "reaches `top_p`"),
        ("p / p.sum()", "p", "sum to one"),
        (
            "p.cumsum(0) - p <",
            "(cold := (kept * temperature).softmax(0)).cumsum(0) - cold <",
            "four steps in order",
        ),
        ("- p < top_p", "- p <= top_p", "no more"),
        ("(logits / temperature)", "logits.div_(temperature)", "in place"),
        (
            "p.cumsum(0) - p < top_p",
            "torch.arange(len(p)) <= (p.cumsum(0) >=  top_p - 1e-6 * (len(p) < 9)).int().argmax()",
            "rounding",
        ),
        ("logits / temperature", "logits * temperature", "divide the logits"),
        ("0, tokens,", "0, torch.arange(len(p)),", "its token's place"),
    ],
    "generate": [
        ("unread = written[-1:]", "unread, cache = prompt + written, None", "one token at a time"),
        ("return written", "return prompt + written", "without the prompt"),
        ("unread = written[-1:]", "unread = prompt + written", "only the newest"),
        (", device=device", "", "fail on a GPU"),
        ("logits, cache =", "logits, _ =", "latest cache"),
        ("logits[0, -1]", "logits[0]", "wrong shape"),
    ],
}

RIGHT = {
    "rms-norm": [["return x * torch.rsqrt((x * x).mean(2)[..., None] + 1e-5) * self.weight"]],
    "swiglu": [
        [
            """gate = self.gate_proj(x)
            return self.down_proj(self.up_proj(x) * gate * gate.sigmoid())"""
        ]
    ],
    "rope": [
        [
            """half = x.shape[3] // 2
            rates = 1 / base ** (torch.arange(half).to(x) / half)
            angles = torch.outer(torch.arange(x.shape[2]).to(x) + start, rates).repeat(1, 2)
            swapped = torch.cat([-x[..., half:], x[..., :half]], 3)
            return x * angles.cos() + swapped * angles.sin()"""
        ]
    ],
    "attention": [
        [
            """(b, n, _), d, base = x.shape, self.head_size, self.sizes.rope_base
            old = past[0].size(2) if past else 0
            q = rotate(self.q_proj(x).view(b, n, -1, d).transpose(1, 2), old, base)
            k = rotate(self.k_proj(x).view(b, n, -1, d).transpose(1, 2), old, base)
            v = self.v_proj(x).view(b, n, -1, d).transpose(1, 2)
            if past:
                k, v = torch.cat((past[0], k), 2), torch.cat((past[1], v), 2)
            scores = q.unflatten(1, (self.sizes.groups, -1)) @ k[:, :, None].mT / math.sqrt(d)
            ahead = torch.ones_like(scores).triu(old + 1).bool()
            found = scores.masked_fill(ahead, -math.inf).softmax(-1) @ v[:, :, None]
            return self.o_proj(found.permute(0, 3, 1, 2, 4).reshape(b, n, -1)), [k, v]"""
        ]
    ],
    "block": [
        [
            """result = self.self_attn(self.input_layernorm(x), past)
            y = result[0] + x
            return self.mlp(self.post_attention_layernorm(y)) + y, result[1]"""
        ]
    ],
    "model": [
        [
            """x, cache = self.embed_tokens(tokens), list(cache or [None for _ in self.layers])
            for i, layer in enumerate(self.layers):
                x, cache[i] = layer(x, cache[i])
            return F.linear(self.norm(x), self.embed_tokens.weight), cache"""
        ]
    ],
    "loss": [["return F.cross_entropy(model(windows)[0][:, :-1].mT, windows[:, 1:])"]],
    "chances": [
        [
            """ordered, tokens = (logits / temperature).sort(descending=True)
            ordered[top_k:] = -math.inf
            before = F.pad(ordered.softmax(0).cumsum(0), (1, -1))
            return ordered.masked_fill(before >= top_p, -math.inf).softmax(0)[tokens.argsort()]"""
        ]
    ],
    "generate": [
        [
            """device = next(model.parameters()).device
            logits, cache = model(torch.tensor(prompt)[None].to(device))
            tokens = []
            while len(tokens) < count:
                tokens.append(choose(logits[0][-1]))
                logits, cache = model(torch.tensor([[tokens[-1]]]).to(device), cache=cache)
            return tokens"""
        ]
    ],
}
