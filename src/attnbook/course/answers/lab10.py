# Written by `make labs` from solutions/10-from-scratch.ipynb. Edit that notebook, not this file.
# ruff: noqa
# mypy: ignore-errors
# fmt: off


# exercise: bahdanau
class Bahdanau(nn.Module):
    def __init__(self, vocab, width):
        super().__init__()
        self.embedding = nn.Embedding(vocab, width)
        self.encoder = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.first_state = nn.Linear(width, width)
        self.query = nn.Linear(width, width, bias=False)  # W
        self.key = nn.Linear(2 * width, width, bias=False)  # U
        self.score = nn.Linear(width, 1, bias=False)  # v
        self.cell = nn.GRUCell(3 * width, width)  # reads a word and a context
        self.readout = nn.Linear(4 * width, width)  # reads a state, a context and a word
        self.norm = nn.LayerNorm(width)  # features of unit size let the logits grow quickly
        self.output = nn.Linear(width, vocab)

    def encode(self, source, lengths):
        # Packed, so that the leftward network starts at each sentence's own last token.
        packed = nn.utils.rnn.pack_padded_sequence(
            self.embedding(source), lengths, batch_first=True, enforce_sorted=False
        )
        annotations, (_, leftward_summary) = self.encoder(packed)
        annotations, _ = nn.utils.rnn.pad_packed_sequence(
            annotations, batch_first=True, total_length=source.shape[1]
        )
        real = (torch.arange(source.shape[1]) < lengths[:, None]).to(source.device)
        memory = annotations, self.key(annotations), real  # U h is the same at every step
        return memory, torch.tanh(self.first_state(leftward_summary))

    def attend(self, state, memory):
        """Returns the context [batch, 2 * width] and the weights [batch, source]."""
        annotations, keys, real = memory
        scores = self.score(torch.tanh(self.query(state)[:, None, :] + keys)).squeeze(-1)
        weights = scores.masked_fill(~real, -math.inf).softmax(dim=-1)
        return (weights[:, None, :] @ annotations).squeeze(1), weights

    def advance(self, tokens, memory, state, need_weights=False):
        seen, all_weights = [], []
        for word in self.embedding(tokens).unbind(dim=1):
            context, weights = self.attend(state, memory)
            state = self.cell(torch.cat([word, context], dim=-1), state)
            seen.append(torch.cat([state, context, word], dim=-1))
            all_weights.append(weights)
        features = self.norm(self.readout(torch.stack(seen, dim=1)))
        return features, state, torch.stack(all_weights, dim=1) if need_weights else None

    def project(self, features):
        return self.output(features)


# exercise: loss
def batch_loss(model, batch):
    memory, state = model.encode(batch.source, batch.source_lengths)
    features, _, _ = model.advance(batch.target_input, memory, state)
    logits = model.project(features)
    return F.cross_entropy(logits.flatten(0, 1), batch.labels.flatten(), ignore_index=0)


# exercise: training-loop
def train_model(model, batches, peak_rate, report):
    device = next(model.parameters()).device
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98))
    steps = len(batches)
    warmup = steps / 10

    model.train()
    for step, batch in enumerate(batches, start=1):
        rising, falling = step / warmup, (steps + 1 - step) / (steps + 1 - warmup)
        optimizer.param_groups[0]["lr"] = peak_rate * min(rising, falling)

        optimizer.zero_grad()
        loss = batch_loss(model, batch.to(device))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)
        optimizer.step()
        report(step, loss.item())


# exercise: greedy
def greedy(model, source, lengths, start, end, max_steps):
    model.eval()
    written = torch.full((len(source), 1), start, device=source.device)
    with torch.no_grad():
        memory, state = model.encode(source, lengths)
        for _ in range(max_steps):
            features, state, _ = model.advance(written[:, -1:], memory, state)
            written = torch.cat([written, model.project(features).argmax(dim=-1)], dim=1)
            if (written == end).any(dim=1).all():
                break
    rows = written[:, 1:].tolist()
    return [row[: row.index(end)] if end in row else row for row in rows]


# exercise: transformer
class Transformer(nn.Module):
    def __init__(self, vocab, width, heads, layers, dropout):
        super().__init__()
        # One table serves the input and the output. Rows of length one keep the logits small.
        self.embedding = nn.Embedding(vocab, width)
        nn.init.normal_(self.embedding.weight, std=1 / math.sqrt(width))
        self.dropout = nn.Dropout(dropout)
        self.encoder = nn.ModuleList(EncoderBlock(width, heads, dropout) for _ in range(layers))
        self.encoder_norm = nn.LayerNorm(width)
        self.decoder = nn.ModuleList(DecoderBlock(width, heads, dropout) for _ in range(layers))
        self.decoder_norm = nn.LayerNorm(width)

    def embed(self, tokens):
        length, width = tokens.shape[1], self.embedding.embedding_dim
        positions = sinusoid_table(length, width, tokens.device)
        return self.dropout(self.embedding(tokens) * math.sqrt(width) + positions)

    def encode(self, source, lengths):
        real = (torch.arange(source.shape[1]) < lengths[:, None]).to(source.device)
        source_mask = real[:, None, None, :]  # the same for every head and every query
        x = self.embed(source)
        for block in self.encoder:
            x = block(x, source_mask)
        return (self.encoder_norm(x), source_mask), source[:, :0]

    def advance(self, tokens, memory, state, need_weights=False):
        """The state is the target so far. All of it is run again, so nothing needs a cache."""
        known, target = state.shape[1], torch.cat([state, tokens], dim=1)
        places = torch.arange(target.shape[1], device=target.device)
        causal_mask = places[None, :] <= places[:, None]  # a key may not come after its query
        x = self.embed(target)
        for block in self.decoder:
            x, weights = block(x, causal_mask, *memory)
        features = self.decoder_norm(x[:, known:])
        return features, target, weights.mean(dim=1)[:, known:] if need_weights else None

    def project(self, features):
        return features @ self.embedding.weight.T


class EncoderBlock(nn.Module):
    def __init__(self, width, heads, dropout):
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = MultiHeadAttention(width, heads)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_forward = feed_forward_network(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x, source_mask):
        normed = self.attention_norm(x)
        update, _ = self.attention(normed, normed, source_mask)
        x = x + self.dropout(update)
        return x + self.dropout(self.feed_forward(self.feed_norm(x)))


class DecoderBlock(nn.Module):
    def __init__(self, width, heads, dropout):
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = MultiHeadAttention(width, heads)
        self.cross_norm = nn.LayerNorm(width)
        self.cross_attention = MultiHeadAttention(width, heads)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_forward = feed_forward_network(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x, causal_mask, annotations, source_mask):
        normed = self.attention_norm(x)
        update, _ = self.attention(normed, normed, causal_mask)
        x = x + self.dropout(update)
        update, weights = self.cross_attention(self.cross_norm(x), annotations, source_mask)
        x = x + self.dropout(update)
        return x + self.dropout(self.feed_forward(self.feed_norm(x))), weights


class MultiHeadAttention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def split_heads(self, x):
        """[batch, length, width] to [batch, heads, length, width / heads]."""
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def forward(self, x, source, mask):
        """`x` asks and `source` answers. In `mask`, True means "may attend"."""
        queries = self.split_heads(self.query(x))
        keys = self.split_heads(self.key(source))
        values = self.split_heads(self.value(source))
        scores = queries @ keys.mT / math.sqrt(keys.shape[-1])  # [batch, heads, queries, keys]
        weights = scores.masked_fill(~mask, -math.inf).softmax(dim=-1)
        joined = (weights @ values).transpose(1, 2).flatten(2)
        return self.output(joined), weights


def feed_forward_network(width):
    return nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))


def sinusoid_table(length, width, device):
    """[length, width]: a sine and a cosine of each position, at each frequency."""
    frequencies = 10_000 ** -(torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(length, device=device)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


# exercise: patient-a
def fault_of_a():
    # Tests 1 to 4 find nothing. Its mistakes put the right words in the wrong places, and two
    # sentences with the same words in another order get the same logits.
    return "no source positions"


# exercise: patient-b
def fault_of_b():
    # The encoder's layers get no gradient. That would also happen if the source were ignored, but
    # the cross-attention does get one, and the translations follow the source.
    return "cut gradient"


# exercise: patient-c
def fault_of_c():
    # Teacher forcing is good and free decoding is bad. A leak would do that too, but a later token
    # moves no earlier logit. Feeding the target in two pieces does change the logits.
    return "stepwise"
