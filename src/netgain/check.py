"""A reason to doubt a result, or a choice that was made on the user's behalf."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Check:
    code: str  # stable, and explained in the manual
    cause: str
    remedy: str = ""

    @property
    def message(self) -> str:
        return f"{self.cause} {self.remedy}".strip()

    def to_dict(self) -> dict[str, str]:
        return asdict(self) | {"message": self.message}
