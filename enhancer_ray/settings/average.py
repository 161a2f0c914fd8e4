"""Settings of a stage that averages several models."""

from typing import Self

from pydantic import Field, SerializeAsAny

from enhancer_ray.settings.recipe import Recipe


class AverageRecipe(Recipe):
    """`kind` names the members, as in `kmer+cnn`. They share its inner folds and generated rows."""

    inner_folds: int = Field(8, ge=3)
    members: tuple[SerializeAsAny[Recipe], ...] = Field(min_length=2, max_length=100)

    @classmethod
    def of(cls, members: list[Recipe], **shared: object) -> Self:
        kind = "+".join(member.kind for member in members)
        return cls.parse({**shared, "kind": kind, "members": members}, kind)

    @property
    def neural(self) -> bool:
        return any(member.neural for member in self.members)

    def sized(self, gpu: bool) -> Self:
        return self.model_copy(update={"members": tuple(m.sized(gpu) for m in self.members)})
