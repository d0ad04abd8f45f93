# Written by `make labs` from solutions/11-project.ipynb. Edit that notebook, not this file.
# ruff: noqa
# mypy: ignore-errors
# fmt: off


# exercise: quiet
class QuietAttention(CustomAttention):
    def weigh(self, scores, mask):
        """scores, mask: [batch, heads, queries, keys]. Returns weights of that shape."""
        weights = super().weigh(F.pad(scores, (0, 1)), F.pad(mask, (0, 1), value=True))
        return weights[..., :-1]


# exercise: slopes
class LearnedSlopes(AttentionPositions):
    def __init__(self, num_heads=4):
        super().__init__()
        self.behind = nn.Parameter(torch.logspace(0, -2, num_heads))
        self.ahead = nn.Parameter(torch.logspace(-2, 0, num_heads))

    def score_bias(self, queries, num_keys):
        """queries: [batch, heads, queries, head]. Returns [1, heads, queries, num_keys]."""
        keys = torch.arange(num_keys, device=queries.device)
        offset = keys[num_keys - queries.shape[2] :, None] - keys
        behind, ahead = self.behind.view(1, -1, 1, 1), self.ahead.view(1, -1, 1, 1)
        return -behind * offset.clamp(min=0) - ahead * (-offset).clamp(min=0)


# exercise: my-idea
def my_idea(model):
    """model: a new Transformer. Returns it, changed."""

    class CosineAttention(CustomAttention):
        """Only the angle counts, and each head learns how sharp to be."""

        def __init__(self, d_model, num_heads, positions):
            super().__init__(d_model, num_heads, positions)
            self.log_sharpness = nn.Parameter(torch.full((num_heads, 1, 1), 2.0))

        def score(self, queries, keys):
            cosines = F.normalize(queries, dim=-1) @ F.normalize(keys, dim=-1).mT
            return self.log_sharpness.exp() * cosines

    return plug_in(model, attention=CosineAttention)
