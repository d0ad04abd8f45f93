SQUARE = "x.float().square()"

WRONG = {
    "rms-norm": [
        ("mean_square = ", "x = x - x.mean(-1, keepdim=True); mean_square = ", "subtract the mean"),
        (f"{SQUARE}.mean(", "x.float().var(correction=0, ", "standard deviation"),
        (".mean(", ".sum(", "sum the squares"),
        ("1e-6", "1e-5", "T5's ε"),
        (SQUARE, "x.square()", "overflows float16"),
        (".to(x.dtype)", "", "back to the type"),
        ("(self.gain * scaled).to", "self.gain * scaled.to", "after you apply the gain"),
        ("mean_square + 1e-6)", "(mean_square.sqrt() + 1e-6) ** 2)", "inside the square root"),
        ("self.gain * ", "", "gain is not used"),
        (
            "x * torch.rsqrt(mean_square + 1e-6)",
            "nn.functional.rms_norm(x, x.shape[-1:], eps=1e-6)",
            "you call",
        ),
        ("x.float()", "x.detach().float()", "gradient of `x`"),
    ],
    "offset-buckets": [
        ("offsets > 0", "offsets < 0", "directions are swapped"),
        ("offsets > 0", "offsets >= 0", "offset 0"),
        ("(-offsets).clamp(min=0)", "offsets.abs()", "has distance 0"),
        ("return first + ", "return ", "second half"),
        (".clamp(max=count - 1)", "", "past the last bucket"),
        ("fraction + 1e-5)", "fraction - 1e-5).clamp(min=0)", "exactly on the edges"),
        ("if causal:", "if not causal:", "two cases are swapped"),
        ("num_buckets // 2", "num_buckets", "each direction has only"),
        ("first = num_buckets,", "first = num_buckets // 2,", "only an encoder halves"),
        ("exact = count // 2", "exact = count // 4", "buckets of one direction"),
        ("exact = count // 2", "exact = count / 2", "whole numbers"),
        ("1e-5).long()", "1e-5).round().long()", "Round down"),
        ("max_distance / exact", "128 / exact", "not 128"),
        ("(-offsets).clamp", "-offsets.clamp", "clamps first"),
        (
            "first + torch.where(distance < exact, distance, ",
            "torch.where(distance < exact, distance, first + ",
            "near keys",
        ),
    ],
    "bias-table": [
        (
            "keys - keys[-num_queries:, None]",
            "keys[-num_queries:, None] - keys",
            "past is negative",
        ),
        ("-num_queries:", ":num_queries", "last positions"),
        ("self.causal, self.num_buckets, self.max_distance)", "True, 8, 11)", "self.causal"),
        ("permute(2, 0, 1)", "reshape(-1, num_queries, num_keys)", "scatters the heads"),
        ("permute(2, 0, 1)", "transpose(0, 2)", "wrong order"),
        ("self.num_buckets, self.max_distance)", "self.num_buckets, 128)", "self.max_distance"),
        (", device=self.table.weight.device", "", "fail on a GPU"),
    ],
    "unscaled-attention": [
        ("@ keys.mT", "@ keys.mT / math.sqrt(keys.shape[-1])", "T5 does not"),
        ("keys, values = keys_values", "values, keys = keys_values", "keys come first"),
        (
            "(weights @ values)",
            "nn.functional.scaled_dot_product_attention("
            "self.split(self.query(x)), keys, values, mask)",
            "T5 does not",
        ),
        ("scores + bias", "scores", "bias is not added"),
        ("masked_softmax(scores, mask)", "scores.softmax(-1)", "mask is not used"),
        ("self.value(source)", "self.key(source)", "`self.value`"),
        (".transpose(1, 2).flatten(2)", ".reshape(*x.shape[:2], -1)", "end to end"),
        ("masked_softmax(scores, mask)", "scores.masked_fill(~mask, -1e9).softmax(-1)", "float16"),
        ("(scores, mask)", "(scores, ~mask)", "inverted"),
        ("scores + bias", "scores + bias.detach()", "gradient of `bias`"),
    ],
    "t5-encoder-block": [
        ("mask, bias)[0]", "mask)[0]", "pass the bias"),
        ("keys_values(normed)", "keys_values(x)", "normalised copy too"),
        ("x = x + ", "x = normed + ", "you add to the normalised copy"),
        ("return x + ", "return self.feed_norm(x) + ", "you add to the normalised copy"),
        ("self.feed_norm(x)", "self.attention_norm(x)", "one norm"),
        ("x = x + ", "x += ", "in place"),
    ],
    "t5-decoder-block": [
        ("x.device)", "x.device) | True", "future leaks"),
        ("x.device)", "x.device).tril()", "differs from a full pass"),
        ("cache is not None", "False", "cached keys"),
        ("source, source_mask)", "source, source_mask, bias)", "only self-attention gets the bias"),
        ("keys], dim=2", "keys], dim=1", "joined on axis 2"),
        ("keys.shape[2]", "x.shape[1]", "a mask for them all"),
        ("self.cross_norm(x)", "normed", "`self.cross_norm.gain`"),
        ("= self.cross_attention(", "= self.attention(", "`self.cross_attention."),
        ("x = x + update", "x = self.cross_norm(x) + update", "you add to the normalised copy"),
        ("[cache[1], values]", "[values, cache[1]]", "new tokens come last"),
        ("(keys, values), weights", "(values, keys), weights", "must be (keys, values)"),
        ("mask = causal_mask", "mask = ~causal_mask", "causal mask is inverted"),
        ("(keys, values), weights", "weights, (keys, values)", "are swapped"),
        ("(keys, values), weights", "cache, weights", "is None"),
    ],
    "t5": [
        (" / math.sqrt(self.sizes.width)", "", "factor 1/√d is missing"),
        ("block(x, mask, bias)", "block(x, mask, bias); bias = 0 * bias", "only the first block"),
        ("self.decoder_bias(steps", "self.encoder_bias(steps", "its own table"),
        ("self.encoder_norm(x)", "x", "`self.encoder_norm`"),
        ("steps, known + steps)", "steps, steps).repeat(1, 1, 1 + known // steps)", "5 keys"),
        ("known + steps", "steps", "yours has 2"),
        ("state[0][0].shape[2]", "len(state[0])", "axis 2 of a cache's keys"),
        ("(x), caches,", "(x), state,", "the state that it was given"),
        ("sqrt(self.sizes.width)", "sqrt(self.sizes.head)", "the stream's width"),
        ("[:, None, None, :]", "[:, None, :]", "[batch, 1, 1, source]"),
        ("return (sources, mask),", "return {1: sources, 2: mask}.values(),", "tuples, lists or"),
        (
            "return (sources, mask),",
            "return ([torch.stack(pair) for pair in sources], mask),",
            "first axis is the batch",
        ),
        ("[:, None, None, :]", "[:, None, None, :] | True", "padding changes"),
        ("caches.append(cache)", "caches.append((*cache, known + steps))", "pick rows"),
        ("self.decoder_norm(x)", "self.decoder_norm(x[:, known:])", "you return 0"),
        (
            "(sources, mask), [None] * len(self.decoder)",
            "sources, mask",
            "in place of the first state",
        ),
    ],
    "checkpoint": [
        ('"query", "k": "key"', '"key", "k": "query"', "wrong tensor"),
        ('kind == "SelfAttention"', "kind", "wrong tensor"),
        ('ours["table.weight"] = weight', "pass", "`table.weight` is missing"),
        ('ours["table.weight"]', "ours[name]", "no parameter `shared.weight`"),
        ('[matrix]}.weight"] = weight', '[matrix]}.weight"] = weight.T', "transposed"),
        ("{block}.{norm}", "{block[0]}.{norm}", "wrong tensor"),
    ],
}

RIGHT = {
    "rms-norm": [
        [
            """size = torch.linalg.vector_norm(x, dim=2, keepdim=True, dtype=torch.float32)
            return (x / (size**2 / x.size(2) + 1e-6).sqrt() * self.gain).type_as(x)"""
        ],
        [
            """square = torch.einsum("bld,bld->bl", x.double(), x.double()) / x.size(2)
            return self.gain.to(x.dtype) * (x * (square[..., None] + 1e-6) ** -0.5).to(x.dtype)"""
        ],
    ],
    "offset-buckets": [
        [
            """b = num_buckets if causal else num_buckets // 2
            d, e = torch.relu(-offsets) if causal else offsets.abs(), b // 2
            far = (d.clamp(min=1).log2() - math.log2(e)) / math.log2(max_distance / e) * (b - e)
            rows = torch.minimum(d, (e + far.relu() + 1e-5).floor().long()).clamp(max=b - 1)
            return rows if causal else torch.where(offsets > 0, rows + b, rows)"""
        ],
        [
            """b, rows = num_buckets if causal else num_buckets // 2, []
            for offset in offsets.flatten().tolist():
                d, e = max(-offset, 0) if causal else abs(offset), b // 2
                if d > e:
                    d = e + int((b - e) * math.log(d / e, max_distance / e) + 1e-5)
                rows.append(min(d, b - 1) + (b if offset > 0 and not causal else 0))
            return offsets.new_tensor(rows).view(offsets.shape).int()"""
        ],
    ],
    "bias-table": [
        [
            """i, j = torch.arange(num_keys - num_queries, num_keys), torch.arange(num_keys)
            offsets = (j[None] - i[:, None]).to(self.table.weight.device)
            rows = offset_buckets(offsets, self.causal, self.num_buckets, self.max_distance)
            return self.table.weight.T[:, rows]"""
        ]
    ],
    "unscaled-attention": [
        [
            "return [self.split(layer(source)) for layer in (self.key, self.value)]",
            """e = torch.einsum("bhqd,bhkd->bhqk", self.split(self.query(x)), keys_values[0])
            e += 0 if bias is None else bias[None]
            a = e.masked_fill(~mask, -math.inf).softmax(-1)
            context = torch.einsum("bhqk,bhkd->bqhd", a, keys_values[1])
            return self.output(context.reshape(*x.shape[:2], -1)), a""",
        ],
        [
            "return self.split(self.key(source)), self.split(self.value(source))",
            """q, (k, v) = self.split(self.query(x)), keys_values
            added = torch.where(mask, 0.0 if bias is None else bias, -math.inf).to(q.dtype)
            context = nn.functional.scaled_dot_product_attention(q, k, v, added, scale=1.0)
            return self.output(torch.cat(context.unbind(1), -1)), (q @ k.mT + added).softmax(-1)""",
        ],
    ],
    "t5-encoder-block": [
        [
            """pair = self.attention.keys_values(self.attention_norm(x))
            update, _ = self.attention(self.attention_norm(x), pair, mask=mask, bias=bias)
            return self.feed_forward(self.feed_norm(update + x)) + update + x"""
        ]
    ],
    "t5-decoder-block": [
        [
            """h = self.attention_norm(x)
            new = self.attention.keys_values(h)
            cache = [torch.cat(pair, -2) for pair in zip(cache, new)] if cache else new
            past = torch.ones_like(bias[0]).tril(bias.size(2) - bias.size(1)).bool()
            x = x + self.attention(h, cache, past, bias=bias)[0]
            h, a = self.cross_attention(self.cross_norm(x), source, source_mask, None)
            return x + h + self.feed_forward(self.feed_norm(x + h)), cache, a"""
        ]
    ],
    "t5": [
        [
            """x, n = self.table(source), source.size(1)
            mask = padding_mask(lengths, n, source.device).view(-1, 1, 1, n)
            for block in self.encoder:
                x = block(x, mask, self.encoder_bias(n, n))
            pairs = [b.cross_attention.keys_values(self.encoder_norm(x)) for b in self.decoder]
            empty = [(keys[:, :, :0], values[:, :, :0]) for keys, values in pairs]
            return {"pairs": pairs, "mask": mask}, empty""",
            """x, n, state = self.table(tokens), tokens.size(1), list(state)
            bias = self.decoder_bias(n, n + state[0][0].size(2))
            for i, block in enumerate(self.decoder):
                x, state[i], a = block(x, state[i], memory["pairs"][i], memory["mask"], bias)
            return self.decoder_norm(x) * x.size(2) ** -0.5, state, a.mean(1)""",
            "return nn.functional.linear(features, self.table.weight)",
        ]
    ],
    "checkpoint": [
        [
            """swaps = {
                "shared": "table",
                ".block.0.layer.0.SelfAttention.relative_attention_bias": "_bias.table",
                ".final_layer_norm.weight": "_norm.gain",
                "block.": "",
                "layer.0.layer_norm.weight": "attention_norm.gain",
                "layer.2.layer_norm.weight": "feed_norm.gain",
                "layer.0.SelfAttention": "attention",
                "layer.1.EncDecAttention": "cross_attention",
                "layer.1.Dense": "layer.2.Dense",
                "layer.2.DenseReluDense": "feed_forward",
                ".q.": ".query.", ".k.": ".key.", ".v.": ".value.", ".o.": ".output.",
                ".wi.": ".hidden.", ".wo.": ".output.",
            }
            ours = {}
            for name, weight in checkpoint.items():
                second = "feed" if name.startswith("enc") else "cross"
                name = name.replace("layer.1.layer_norm.weight", second + "_norm.gain")
                for old, new in swaps.items():
                    name = name.replace(old, new)
                if "relative" not in name:
                    ours[name] = weight.clone()
            return ours"""
        ]
    ],
}
