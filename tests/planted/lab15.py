WRONG = {
    "latent": [
        (" + rotary_query @ rotary_keys.mT", "", "rotary part"),
        (" + rotary_query.shape[-1]", "", "rotary size too"),
        (".softmax(-1)", ".softmax(1)", "over the tokens"),
    ],
    "absorbed": [
        ("sqrt(query.shape", "sqrt(lowered.shape", "not of a latent"),
        (
            '"bhl,hdl->bhd", weights @ latents, value_up',
            '"bht,bhtd->bhd", weights, latents[:, None] @ value_up.mT',
            "for every token",
        ),
        (
            'torch.einsum("bhl,hdl->bhd", weights @ latents, value_up)',
            "torch.cat([weights[:, h, None] @ (latents @ u.T) for h, u in enumerate(value_up)], 1)",
            "for every token",
        ),
    ],
    "linear-parallel": [
        (".tril()", "", "later tokens"),
        (".tril()", ".tril(-1)", "its own token"),
        (".tril()", ".tril().softmax(-1)", "no softmax"),
    ],
    "linear-step": [
        ("state = state + ", "state = ", "old state"),
        ("state = state + ", "state += ", "in place"),
        ("* key[", "* query[", "write with the key"),
    ],
    "chunks": [
        (" + q @ state.mT", "", "earlier ones"),
        ("state = state + ", "state = ", "all the earlier chunks"),
        ("q @ state.mT", "q @ (state + v.mT @ k).mT", "before you add"),
        ("state = state + ", "state += ", "training would fail"),
        ("x.split(size,", "x.split(1,", "token by token"),
        (
            "torch.cat(contexts, dim=1)",
            "linear_parallel(queries, keys, values)",
            "outside the chunk",
        ),
    ],
    "delta-step": [
        ("strength[:, None] * error", "error", "`strength`"),
        ("state, key)", "state / decay[:, None, None], key)", "faded state"),
        ("decay[:, None, None] * state", "state", "`decay`"),
        ("None] * error", "None] * value", "already holds"),
    ],
    "delta-parallel": [
        ("(strength[:, :, None] * (", "(strength[:, None] * (", "not its columns"),
        ("B = strength[:, :, None] * ", "B = ", "B needs"),
        ("keys, written)", "keys, B)", "really written"),
        (
            "    A = (",
            """    state, contexts = values[:, 0, :, None] * keys[:, :1] * 0, []
    for q, k, v, beta in zip(*(x.unbind(1) for x in (queries, keys, values, strength))):
        error = v - (state @ k[..., None])[..., 0]
        state = state + (beta[:, None] * error)[..., None] * k[:, None]
        contexts.append(q[:, None] @ state.mT)
    return torch.cat(contexts, 1)
    A = (""",
            "token by token",
        ),
    ],
}

RIGHT = {
    "latent": [
        [
            """z, turned = latents[:, None], rotary_keys[:, None].expand(-1, len(key_up), -1, -1)
            q, k = torch.cat([query, rotary_query], 2), torch.cat([z @ key_up.mT, turned], 3)
            return F.scaled_dot_product_attention(q[:, :, None], k, z @ value_up.mT)[:, :, 0]"""
        ]
    ],
    "absorbed": [
        [
            """q = torch.cat([(query[:, :, None] @ key_up)[:, :, 0], rotary_query], 2)
            scores = q @ torch.cat([latents, rotary_keys], 2).mT
            weights = torch.softmax(scores * (key_up.size(1) + rotary_keys.size(2)) ** -0.5, 2)
            return (value_up @ (weights @ latents)[..., None])[..., 0]"""
        ],
        [
            """q = torch.cat([(query[..., None] * key_up).sum(2), rotary_query], 2)
            scores = (q[:, :, None] * torch.cat([latents, rotary_keys], 2)[:, None]).sum(-1)
            weights = torch.softmax(scores * (key_up.size(1) + rotary_keys.size(2)) ** -0.5, 2)
            return (value_up * (weights @ latents)[:, :, None]).sum(-1)"""
        ],
    ],
    "linear-parallel": [
        [
            """states = (values[..., None] * keys[:, :, None]).cumsum(1)
            return (states @ queries[..., None])[..., 0]"""
        ]
    ],
    "linear-step": [
        [
            """new = torch.baddbmm(state, value.unsqueeze(2), key.unsqueeze(1))
            return (new @ query.unsqueeze(2)).squeeze(2), new"""
        ]
    ],
    "chunks": [
        [
            """result = torch.empty_like(values)
            for i in range(0, keys.shape[1], size):
                q, k, v = (x[:, i : i + size] for x in (queries, keys, values))
                past = keys[:, :i].mT @ values[:, :i]
                result[:, i : i + size] = q @ past + (q @ k.mT).tril() @ v
            return result"""
        ]
    ],
    "delta-step": [
        [
            """beta, k = strength.view(-1, 1, 1), key[:, None]
            erased = decay.view(-1, 1, 1) * (state - beta * state @ k.mT @ k)
            new = erased + beta * value[..., None] @ k
            return (new * query[:, None]).sum(2), new"""
        ]
    ],
    "delta-parallel": [
        [
            """beta = strength[..., None]
            system = (beta * keys @ keys.mT).tril(-1) + torch.eye(keys.size(1), device=keys.device)
            return (queries @ keys.mT).tril() @ torch.linalg.solve(system, beta * values)"""
        ]
    ],
}
