"""Right answers to lab 10 that share as little as they can with the solution."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn

from attnbook.models import TranslationModel


class TwoLSTMs(nn.Module):
    """No packing, a mask from the padding token, a dict for a state, and dropout of its own."""

    def __init__(self, n_tokens, d):
        super().__init__()
        self.src, self.tgt = (nn.Embedding(n_tokens, d, padding_idx=0) for _ in range(2))
        self.fwd, self.bwd, self.dec = nn.LSTMCell(d, d), nn.LSTMCell(d, d), nn.LSTM(3 * d, d, 2)
        self.energy = nn.Linear(3 * d, d)
        self.v = nn.Parameter(torch.rand(d))
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(3 * d, n_tokens))

    def read(self, cell, x, keep, order):
        h = c = torch.zeros_like(x[:, 0])
        states = {}
        for j in order:
            h, c = (new * keep[:, j, None] for new in cell(x[:, j], (h, c)))
            states[j] = h
        return torch.stack([states[j] for j in sorted(states)], 1)

    def encode(self, src, _lengths):
        x, keep, places = self.src(src), src != 0, range(src.size(1))
        both = self.read(self.fwd, x, keep, places), self.read(self.bwd, x, keep, places[::-1])
        h = both[1][:, 0].repeat(2, 1, 1)
        return {"h": torch.cat(both, -1), "keep": keep}, {"rnn": (h, torch.zeros_like(h))}

    def advance(self, y, mem, st, need_weights=False):
        outs, alphas = [], []
        for i in range(y.size(1)):
            query = st["rnn"][0][-1][:, None].expand(-1, mem["h"].size(1), -1)
            e = self.energy(torch.cat([query, mem["h"]], -1)).tanh() @ self.v
            alphas.append(F.softmax(torch.where(mem["keep"], e, -1e9), 1))
            c = torch.einsum("bs,bsd->bd", alphas[-1], mem["h"])
            out, st["rnn"] = self.dec(torch.cat([self.tgt(y[:, i]), c], -1)[None], st["rnn"])
            outs.append(torch.cat([out[0], c], -1))
        return torch.stack(outs, 1), st, torch.stack(alphas, 1)

    def project(self, features):
        return self.head(features).log_softmax(-1)


class OneAtATime(TranslationModel):
    """Encodes each sentence alone, starts from a learned state, and has its output at zero."""

    def __init__(self, vocab, width):
        super().__init__()
        self.table = nn.Embedding(vocab, width)
        self.reader = nn.RNN(width, width // 2, bidirectional=True)
        self.s0 = nn.Parameter(torch.zeros(width))
        self.w, self.u = nn.Linear(width, width), nn.Linear(width, width)
        self.v, self.writer = nn.Linear(width, 1), nn.GRUCell(2 * width, width)
        self.out = nn.Linear(width, vocab)
        nn.init.zeros_(self.out.weight)

    def encode(self, source, lengths):
        rows = [self.reader(self.table(s[:n]))[0] for s, n in zip(source, lengths, strict=True)]
        h = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        return (h, lengths.to(h.device)), self.s0.expand(len(h), -1)

    def advance(self, tokens, memory, state, need_weights=False):
        (h, lengths), states, weights = memory, [], []
        padding = torch.arange(h.shape[1], device=h.device) >= lengths[:, None]
        for token in tokens.T:
            scores = self.v((self.w(state)[:, None] + self.u(h)).tanh())[..., 0]
            weights.append(scores.masked_fill(padding, -math.inf).softmax(-1))
            context = (weights[-1][..., None] * h).sum(1)
            state = self.writer(torch.cat([self.table(token), context], 1), state)
            states.append(state)
        return torch.stack(states, 1), state, torch.stack(weights, 1)

    def project(self, features):
        return self.out(features)


class Heads(nn.Module):
    """Takes an additive bias in place of a mask, and can add to a cache in place."""

    def __init__(self, d, h):
        super().__init__()
        self.h, self.q, self.kv, self.o = h, nn.Linear(d, d), nn.Linear(d, 2 * d), nn.Linear(d, d)

    def forward(self, x, y, bias, cache=None):
        kv = self.kv(y)
        if cache is not None:
            cache.append(kv)
            kv = torch.cat(cache, 1)
        q, k, v = (t.reshape(*t.shape[:2], self.h, -1) for t in (self.q(x), *kv.chunk(2, -1)))
        a = (torch.einsum("bqhd,bkhd->bhqk", q, k) * q.size(-1) ** -0.5 + bias).softmax(-1)
        return self.o(torch.einsum("bhqk,bkhd->bqhd", a, v).reshape(x.shape)), a


class Layer(nn.Module):
    def __init__(self, d, h, p, attentions, post):
        super().__init__()
        self.att = nn.ModuleList(Heads(d, h) for _ in range(attentions))
        self.mlp = nn.Sequential(nn.Linear(d, 4 * d), nn.GELU(), nn.Linear(4 * d, d))
        norm = nn.LayerNorm if post else nn.RMSNorm
        self.norms = nn.ModuleList(norm(d) for _ in range(attentions + 1))
        self.p, self.post = p, post

    def read(self, i, x):
        return x if self.post else self.norms[i](x)

    def add(self, i, x, update):
        x = x + F.dropout(update, self.p, self.training)
        return self.norms[i](x) if self.post else x

    def forward(self, x, bias, cache=None, memory=None):
        update, a = self.att[0](self.read(0, x), self.read(0, x), bias, cache)
        x = self.add(0, x, update)
        if memory:
            update, a = self.att[1](self.read(1, x), *memory)
            x = self.add(1, x, update)
        return self.add(-1, x, self.mlp(self.read(-1, x))), a


@dataclass
class Cache:
    seen: int
    layers: list


class PostNormCached(nn.Module):
    """The paper's order of norms, a learned table of positions, and a cache changed in place."""

    post = True

    def __init__(self, v, d, h, n, p):
        super().__init__()
        self.h, self.tok, self.out = h, nn.Embedding(v, d), nn.Linear(d, v)
        self.enc = nn.ModuleList(Layer(d, h, p, 1, self.post) for _ in range(n))
        self.dec = nn.ModuleList(Layer(d, h, p, 2, self.post) for _ in range(n))
        self.pos = nn.Parameter(0.02 * torch.randn(128, d)) if self.post else None

    def inputs(self, tokens, first):
        return self.tok(tokens) + self.pos[first : first + tokens.size(1)]

    def bias(self, offsets):
        return torch.zeros_like(offsets)

    def offsets(self, first, last, device):
        keys = torch.arange(last, dtype=torch.float32, device=device)
        return keys - keys[first:, None]

    def encode(self, src, lens):
        x, pad = self.inputs(src, 0), (src == 0)[:, None, None] * -1e9
        for layer in self.enc:
            x, _ = layer(x, pad + self.bias(self.offsets(0, src.size(1), src.device)))
        return (x, pad), Cache(0, [[] for _ in self.dec])

    def advance(self, y, memory, cache, need_weights=False):
        x = self.inputs(y, cache.seen)
        offsets = self.offsets(cache.seen, cache.seen + y.size(1), y.device)
        for layer, kept in zip(self.dec, cache.layers, strict=True):
            x, a = layer(x, self.bias(offsets) - 1e9 * (offsets > 0), kept, memory)
        cache.seen += y.size(1)
        return x, cache, a.mean(1)

    def project(self, x):
        return self.out(x)


class LargeEmbeddings(PostNormCached):
    """PyTorch's unit embeddings times √d, which drown the positions and saturate the softmax."""

    def inputs(self, tokens, first):
        return super().inputs(tokens, first) * math.sqrt(self.tok.embedding_dim)


class Alibi(PostNormCached):
    """Positions only as a bias on the scores, RMS norms, and residual branches that start at 0."""

    post = False

    def __init__(self, *sizes):
        super().__init__(*sizes)
        for layer in (*self.enc, *self.dec):
            for last in (layer.mlp[-1], *(heads.o for heads in layer.att)):
                nn.init.zeros_(last.weight)

    def inputs(self, tokens, first):
        return self.tok(tokens)

    def bias(self, offsets):
        slopes = 2 ** (-8 * torch.arange(1, self.h + 1, device=offsets.device) / self.h)
        return -slopes[:, None, None] * offsets.abs()


def loss_of_real_features(net, b):
    features = net.advance(b.target_input, *net.encode(b.source, b.source_lengths))[0]
    real = torch.arange(b.labels.size(1)) < b.target_lengths[:, None]
    log_probs = net.project(features[real]).log_softmax(-1)
    return -log_probs.gather(1, b.labels[real][:, None]).mean()


def loop_with_a_scheduler(net, data, lr, log):
    opt = torch.optim.Adam(net.parameters(), lr)
    schedule = torch.optim.lr_scheduler.OneCycleLR(opt, lr, len(data), pct_start=0.1)
    for i, batch in enumerate(data):
        loss = loss_of_real_features(net.train(), batch.to(next(net.parameters()).device))
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1)
        opt.step()
        schedule.step()
        opt.zero_grad(set_to_none=False)
        log(i + 1, float(loss.detach()))


def loop_from_a_rate_of_zero(net, data, lr, log):
    opt, warm = torch.optim.AdamW(net.parameters(), lr, weight_decay=0.1), len(data) // 10

    def share(i):
        return i / warm if i < warm else (1 + math.cos(math.pi * (i - warm) / len(data))) / 2

    schedule = torch.optim.lr_scheduler.LambdaLR(opt, share)
    net.train()
    for i, batch in enumerate(data):
        loss = loss_of_real_features(net, batch.to(next(net.parameters()).device))
        net.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1)
        opt.step()
        schedule.step()
        log(step=i + 1, loss=loss.item())


@torch.inference_mode()
def greedy_one_at_a_time(net, src, lens, bos, eos, limit):
    net.eval()
    results = []
    for row, n in zip(src, lens, strict=True):
        (memory, state), ids = net.encode(row[None, :n], n[None]), [bos]
        while len(ids) <= limit and ids[-1] != eos:
            features, state, _ = net.advance(src.new_tensor([[ids[-1]]]), memory, state)
            ids.append(int(net.project(features[0, -1]).argmax()))
        results.append([token for token in ids[1:] if token != eos])
    return results


@torch.no_grad()
def greedy_that_pads(net, src, lens, bos, eos, limit):
    memory, state = net.eval().encode(src, lens)
    token, done, columns = torch.full_like(src[:, 0], bos), torch.zeros_like(src[:, 0]).bool(), []
    while len(columns) < limit and not done.all():
        features, state, _ = net.advance(token[:, None], memory, state, need_weights=False)
        token = net.project(features)[:, -1].softmax(-1).argmax(-1)
        done |= token == eos
        token = token.masked_fill(done, 0)
        columns.append(token)
    return [[x for x in row if x] for row in torch.stack(columns, 1).tolist()]
