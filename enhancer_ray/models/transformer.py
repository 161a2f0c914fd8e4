"""A Transformer encoder over overlapping k-mers."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from enhancer_ray.models.neural import tokenize
from enhancer_ray.settings.transformer import TransformerRecipe


class Transformer(nn.Module):
    """Maps (rows, window) base codes to (rows,) logits.

    A k-mer with an unknown base enters as a zero vector, and its place is left out of the head.
    """

    def __init__(self, recipe: TransformerRecipe, window: int) -> None:
        super().__init__()
        self.k, self.pool, self.flatten = recipe.k, recipe.pool, recipe.head == "flatten"
        tokens = math.ceil((window - recipe.k + 1) / recipe.pool)
        embedding = NestedEmbedding if recipe.embedding == "nested" else PlainEmbedding
        self.embedding = embedding(recipe.k, tokens, recipe.width)
        self.dropout = nn.Dropout(recipe.dropout)
        self.blocks = nn.Sequential(*(Block(recipe) for _ in range(recipe.depth)))
        self.norm = nn.LayerNorm(recipe.width) if recipe.norm == "pre" else nn.Identity()
        self.head = nn.Linear(recipe.width * (tokens if self.flatten else 1), 1)

    def forward(self, codes: Tensor) -> Tensor:
        states, known = self.embed(codes)
        return self.read(self.blocks(states), known)

    def embed(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's vector, and the share of its k-mers that are known."""
        blank = 4**self.k
        kmers = tokenize(codes, self.k)
        kmers = F.pad(kmers, (0, -kmers.shape[1] % self.pool), value=blank)
        table = F.pad(self.embedding.table(), (0, 0, 0, 1))
        if self.pool == 1:
            states = F.embedding(kmers, table)
        else:
            bags = F.embedding_bag(kmers.view(-1, self.pool), table, mode="sum") / self.pool
            states = bags.unflatten(0, (len(codes), -1))
        known = (kmers != blank).view(len(codes), -1, self.pool).float().mean(2, keepdim=True)
        return self.dropout(states + self.embedding.positions), known

    def read(self, states: Tensor, known: Tensor) -> Tensor:
        states = self.norm(states) * known
        with torch.autocast(states.device.type, enabled=False):  # Logits need float32's precision.
            return self.head(states.flatten(1) if self.flatten else states.mean(1)).squeeze(1)


class NestedEmbedding(nn.Module):
    """A k-mer's vector is the sum of vectors for its first 1, 2 ... k bases."""

    def __init__(self, k: int, tokens: int, width: int) -> None:
        super().__init__()
        self.prefixes = nn.ParameterList(0.1 * torch.randn(4**n, width) for n in range(1, k + 1))
        self.positions = nn.Parameter(torch.zeros(tokens, width))

    def table(self) -> Tensor:
        table, *longer = self.prefixes
        for vectors in longer:
            table = (table[:, None] + vectors.unflatten(0, (-1, 4))).flatten(0, 1)
        return table


class PlainEmbedding(nn.Module):
    """A free vector for each k-mer, scaled by the root of the width, and sinusoidal positions."""

    positions: Tensor

    def __init__(self, k: int, tokens: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(4**k, width))
        angles = torch.arange(tokens)[:, None] / 10_000 ** (torch.arange(0, width, 2) / width)
        waves = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]
        self.register_buffer("positions", waves, persistent=False)

    def table(self) -> Tensor:
        return self.vectors * math.sqrt(self.vectors.shape[1])


class Block(nn.Module):
    """Attention along each sequence, then a feed-forward layer; dropout on both branches only."""

    def __init__(self, recipe: TransformerRecipe) -> None:
        super().__init__()
        width, inner = recipe.width, recipe.width * recipe.expansion
        self.heads, self.norm_first = recipe.heads, recipe.norm == "pre"
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width)
        )
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(recipe.dropout)

    def attend(self, states: Tensor) -> Tensor:
        # Each is (rows, heads, tokens, width / heads).
        query, key, value = (
            self.qkv(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        attended = F.scaled_dot_product_attention(query, key, value)
        return self.mix(attended.transpose(1, 2).flatten(2))

    def forward(self, states: Tensor) -> Tensor:
        if self.norm_first:
            states = states + self.dropout(self.attend(self.attention_norm(states)))
            return states + self.dropout(self.feed_forward(self.feed_forward_norm(states)))
        states = self.attention_norm(states + self.dropout(self.attend(states)))
        return self.feed_forward_norm(states + self.dropout(self.feed_forward(states)))
