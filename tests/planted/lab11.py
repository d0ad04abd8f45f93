PADDED = "super().weigh(F.pad(scores, (0, 1)), F.pad(mask, (0, 1), value=True))"
SCORE = "return self.log_sharpness.exp() * cosines"
WEIGH = f"{SCORE}\n\n        def weigh(self, scores, mask):\n            return "
SHIFTED = (
    "(e := (scores - (m := scores.amax(-1, True))).exp() * mask) / ((-m).exp() + e.sum(-1, True))"
)
IN_TRAINING = WEIGH + "{} if self.training else super().weigh(scores, mask)"

WRONG = {
    "quiet": [
        ("value=True", "value=False", "sum to 1"),
        ("scores, (0, 1))", "scores, (0, 1), value=1)", "must be 0"),
        (PADDED, "F.pad(scores, (0, 1)).softmax(-1)", "must not count"),
        (PADDED, "F.pad(scores, (0, 1)).softmax(-1) * F.pad(mask, (0, 1))", "after dividing"),
        (PADDED, "F.pad((e := scores.exp() * mask) / (1 + e.sum(-1, True)), (0, 1))", "overflow"),
        ("weights[..., :-1]", "weights", "wrong shape"),
        ("F.pad(mask,", "F.pad(~mask,", "wrong way round"),
        (PADDED, f"F.pad({SHIFTED}, (0, 1))", "very low scores"),
    ],
    "slopes": [
        ("[num_keys - queries.shape[2] :,", "[: queries.shape[2],", "last positions"),
        ("behind, ahead =", "ahead, behind =", "swapped"),
        ("return -behind * offset.clamp(min=0) -", "return behind * offset.clamp(min=0) +", "sign"),
        (", device=queries.device", "", "fail on a GPU"),
    ],
    "my-idea": [
        ("return plug_in(", "plug_in(", "Return the model"),
        ("attention=CosineAttention", "attention=CustomAttention", "just what the baseline does"),
        (SCORE, "return 8 * cosines", "gets no gradient"),
        (SCORE, "return self.log_sharpness + 8 * cosines", "gets no gradient"),
        (SCORE, f"{WEIGH}scores.softmax(-1)", "future leaks"),
        (SCORE, f"{WEIGH}super().weigh(scores, mask).sqrt()", "NaN"),
        (SCORE, f"{SCORE} * torch.ones_like(cosines).cumsum(2) / 8", "in pieces"),
        (SCORE, f"{SCORE} * torch.ones(1, 1, 1)", "fail on a GPU"),
        (SCORE, f"{WEIGH}scores.sigmoid() * mask / mask.shape[-1]", "number of keys includes"),
        (SCORE, IN_TRAINING.format("scores.softmax(-1)"), "leaks in training mode"),
        (SCORE, IN_TRAINING.format("super().weigh(scores, mask).sqrt()"), "NaN"),
        (SCORE, IN_TRAINING.format("super().weigh(scores + torch.rand(1), mask)"), "on a GPU"),
        (SCORE, f"{WEIGH}scores.half().masked_fill(~mask, -1e9).softmax(-1)", "your code raised"),
    ],
}

RIGHT = {
    "quiet": [
        [
            """scores = scores.masked_fill(~mask, -torch.inf)
            return torch.exp(scores - F.softplus(scores.logsumexp(-1, keepdim=True)))"""
        ]
    ],
    "slopes": [
        [
            """j = torch.arange(num_keys, device=queries.device)
            d = j[-queries.shape[2]:, None] - j
            slope = torch.where(d >= 0, self.behind[:, None, None], self.ahead[:, None, None])
            return (-slope * d.abs())[None]"""
        ]
    ],
    "my-idea": [
        ["return plug_in(model, attention=QuietAttention)"],
        ["return plug_in(model, positions=LearnedSlopes)"],
        ["return plug_in(model, attention=BestKeys)"],
        ["return plug_in(model, attention=QuietAttention, where='cross')"],
        ["return Transformer(dataclasses.replace(model.config, positions='alibi'))"],
        [
            """class Shared(CustomAttention):
                def __init__(self, *sizes):
                    super().__init__(*sizes)
                    self.key = self.query
            return plug_in(model, attention=Shared, where="cross")"""
        ],
        [
            """class Uniform(CustomAttention):
                def score(self, queries, keys):
                    return queries.new_zeros(*queries.shape[:3], keys.shape[2])
            return plug_in(model, attention=Uniform, where="encoder")"""
        ],
        [
            """class Noisy(CustomAttention):
                def weigh(self, scores, mask):
                    return super().weigh(scores + self.training * torch.randn_like(scores), mask)
            return plug_in(model, attention=Noisy)"""
        ],
        [
            """class Keeps(QuietAttention):
                def mix(self, weights, values):
                    self.last_weights = weights
                    return super().mix(weights, values)
            return plug_in(model, attention=Keeps)"""
        ],
        [
            """class Near(CustomAttention):
                def weigh(self, scores, mask):
                    j = torch.arange(scores.shape[-1], device=scores.device)
                    near = (j[-scores.shape[-2]:, None] - j).abs() <= 1
                    return super().weigh(scores, mask & near)
            return plug_in(model, attention=Near, where=["encoder", "decoder"])"""
        ],
        [
            """class LearnedNoise(CustomAttention):
                def __init__(self, *sizes):
                    super().__init__(*sizes)
                    self.noise = nn.Parameter(torch.ones(()))
                def weigh(self, scores, mask):
                    if self.training:
                        scores = scores + self.noise * torch.randn_like(scores)
                    return super().weigh(scores, mask)
            return plug_in(model, attention=LearnedNoise)"""
        ],
    ],
}
