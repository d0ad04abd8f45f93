TURN = "[a * cos - b * sin, a * sin + b * cos]"

WRONG = {
    "angles": [
        ("0, width, 2", "width // 2", "yours is −m/d"),
        ("(-torch", "(-2 * torch", "yours is −4m/d"),
        ("(-torch", "(torch", "frequencies rise"),
        ("positions[:, None]", "(positions - positions[0])[:, None]", "start from 0"),
        (", device=positions.device", "", "fail on a GPU"),
    ],
    "sinusoids": [
        ("torch.stack", "torch.cat", "sines come first"),
        ("table.sin(), table.cos()", "table.cos(), table.sin()", "the sine comes first"),
    ],
    "rope": [
        ("x.shape[-1])", "x.shape[-1]).to(x.dtype)", "not the angles"),
        (TURN, "[a * cos + b * sin, b * cos - a * sin]", "wrong way"),
        ("dim=-1)", "dim=-2)", "not interleaved"),
        (".to(x.dtype)", "", "you return torch.float32"),
        (TURN, "[(a := a * cos - b * sin), a * sin + b * cos]", "from the old pair"),
        ("turned.flatten(-2)", "torch.tensor(turned.flatten(-2).tolist())", "no gradient"),
        ("x[..., 1::2],", "x[..., 1::2].detach(),", "gradient of `x`"),
    ],
    "distances": [
        (".clamp(min=0)", "", "negative number"),
        (".clamp(min=0)", ".abs()", "not its distance"),
        ("[num_keys - num_queries :,", "[:num_queries,", "last positions"),
    ],
    "alibi": [
        ("-8 * heads / num_heads", "-1.0 * (8 // num_heads) * heads", "head m's bias"),
        ("return -", "return ", "must be negative"),
        ("1, num_heads + 1", "num_heads", "numbered from 1"),
        (", device=distance.device", "", "fail on a GPU"),
        ("[:, None, None]", "[:, None, None].to(distance)", "keep them as floats"),
    ],
    "buckets": [
        (".clamp(max=num_buckets - 1)", "", "past the last"),
        ("max=num_buckets - 1", "max=num_buckets", "num_buckets - 1"),
        (".long()", ".round().long()", "round down"),
        (".long()", ".floor()", "whole numbers"),
    ],
    "t5-bias": [
        ("permute(2, 0, 1)", "reshape(-1, *distance.shape)", "scatters"),
        ("permute(2, 0, 1)", "transpose(0, 2)", "wrong order"),
        ("return ", "return -", "no minus sign"),
        (
            "self.num_buckets, self.max_distance)",
            "self.max_distance, self.num_buckets)",
            "does not have",
        ),
    ],
}

RIGHT = {
    "angles": [
        [
            """m = torch.arange(width // 2, device=positions.device)
            return torch.outer(positions.float(), torch.exp(-math.log(10000) * 2 * m / width))"""
        ]
    ],
    "sinusoids": [
        [
            """theta = angles(positions, width)
            table = theta.new_empty(len(positions), width)
            table[:, 0::2], table[:, 1::2] = theta.sin(), theta.cos()
            return table"""
        ]
    ],
    "rope": [
        [
            """theta = angles(positions, x.size(-1))
            pairs = torch.view_as_complex(x.float().unflatten(-1, (-1, 2)).contiguous())
            turns = torch.polar(torch.ones_like(theta), theta)
            return torch.view_as_real(pairs * turns).flatten(-2).type_as(x)"""
        ]
    ],
    "distances": [
        [
            """i = torch.arange(num_keys - num_queries, num_keys, device=device)
            return torch.relu(i.unsqueeze(1) - torch.arange(num_keys, device=device))"""
        ],
        [
            """from attnbook.attention import causal_mask
            allowed = causal_mask(num_queries, num_keys, device)
            return allowed.flip(-1).cumsum(-1).flip(-1).sub(1).relu()"""
        ],
    ],
    "alibi": [
        ["return torch.stack([-distance / 256 ** ((m + 1) / num_heads) for m in range(num_heads)])"]
    ],
    "buckets": [
        [
            """e = num_buckets // 2
            far = e + (e * (distance / e).log2() / math.log2(max_distance / e)).floor()
            return torch.where(distance >= e, far, distance).clamp(0, num_buckets - 1).long()"""
        ]
    ],
    "t5-bias": [
        ["return self.table.weight.T[:, buckets(distance, self.num_buckets, self.max_distance)]"]
    ],
}
