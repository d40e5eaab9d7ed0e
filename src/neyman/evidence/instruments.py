"""Evidence on instruments."""

from neyman.estimation import Effect, Evidence
from neyman.evidence.general import Withheld


class FirstStage(Evidence):
    """How strong the instruments are, with both kinds of interval."""

    strength: list[float]
    """Each treatment's effective F."""
    instruments: int
    wald: list[Effect]
    robust: list[Effect]
    """With the sets that hold however weak the instruments are."""
    set_name: str
    robust_leads: bool
    withheld: Withheld | None = None
    overidentification_p: float | None = None

    @property
    def headline(self) -> list[Effect]:
        return self.robust if self.robust_leads else self.wald


class SelectedFirstStage(FirstStage):
    """After a lasso, which may have selected too few instruments for `wald`."""

    strong: float = 0.0
    """The effective F from which Wald's interval leads."""


class Compliance(Evidence):
    instrument: str
    levels: tuple[str, ...]
    effects: list[Effect]
    """Of the instrument, on the treatment and on the outcome."""
    one_sided: bool | None
    """None unless the treatment is yes or no."""
    rows: int
    clipped: int
