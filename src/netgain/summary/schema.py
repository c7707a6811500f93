"""The JSON contract: the keys of each kind of summary, and their types.

Policy files hold a summary, so a key keeps its name and meaning, and a new one must be `NotRequired`.
JSON has no infinity, so an unbounded limit or cut-off is None. Every interval is a 95% one.
"""

from typing import Any, Literal, NotRequired, TypedDict

Decision = Literal["adopt", "keep"]
Reason = Literal["shown", "unproven", "too-small", "too-costly", "no-better", "no-difference", "ruled-out"]
Metric = Literal["precision", "recall", "f1", "mcc", "average_precision", "roc_auc", "mean_absolute_error"]
MonitorDecision = Literal["on-track", "watch", "retrain"]
Advice = Literal["carry-on", "wait", "watch", "correct-rate", "retrain", "go-back"]
Sign = Literal["money", "forecast", "ranking"]


class Check(TypedDict):
    code: str
    cause: str
    remedy: str
    message: str


class Uplift(TypedDict):
    uplift: float
    uplift_low: float | None
    uplift_high: float | None


class Difference(TypedDict):
    first: str
    second: str
    difference: float
    low: float | None
    high: float | None


class Trial(TypedDict):
    """Exploring this share of the rows that it applies to, until this many have had the other action."""

    share: float
    rows: int
    cost: float  # the gain that it is expected to give up


class Verdict(Uplift):
    decision: Decision
    choice: str
    tied_with: list[str]
    text: str
    reason: Reason
    leader: str
    more_rows: int | None
    lead: NotRequired[Difference | None]
    trial: NotRequired[Trial | None]


class Promise(Uplift):
    """Amounts are for one row."""

    rows: int
    baseline: str
    baseline_gain: float
    training_seconds: float | None
    training_cost: float | None
    text: str


class CutoffGain(TypedDict):
    cutoff: float | None
    gain: float
    reversed: NotRequired[bool]  # the action is for scores at or below the cut-off, here and along its curve


class Floor(TypedDict):
    """Under `caps`: what holds if no sale was lost, which takes no model."""

    gain: float
    uplift: float
    sold_out_share: float  # of the judged rows


class Stock(TypedDict):
    mean_quantity: float
    waste: float
    lost_sales: float
    fill_rate: float | None


class Usage(TypedDict):
    """Means over folds, with their standard errors."""

    seconds: float
    seconds_error: float | None
    cpu_seconds: float
    cpu_seconds_error: float | None
    peak_bytes: int


class Timing(TypedDict):
    fit: Usage
    preprocessing: Usage
    rule: Usage
    search: Usage
    predict: Usage
    batch_rows: float
    model_bytes: int | None
    settings: list[dict[str, Any]]


class Cost(TypedDict):
    upfront: float
    training: float
    retrainings: int
    per_run: float
    a_year: float
    present_value: float
    has_compute: bool


class Appraisal(TypedDict, total=False):
    """All of these are present where a payoff has a workload, and otherwise none."""

    uplift_a_year: float
    uplift_a_year_low: float | None
    uplift_a_year_high: float | None
    npv: float
    npv_low: float | None
    npv_high: float | None
    cost: Cost
    roi: float | None
    payback_run: int | None
    payback_days: float | None
    payback_date: str | None


class Bill(TypedDict, total=False):
    """Both are present where the case has priced sources."""

    bill: float  # which `gain` is net of
    consulted: dict[str, float]  # the share of the rows, for each source


class PurchasePath(TypedDict):
    sources: list[str]  # in the order of consulting
    share: float
    stake: float  # the most that the choice of action changes the gain, on average in these rows


class Purchases(TypedDict):
    paths: list[PurchasePath]
    bill_if_always: float  # of buying, for every row, each source that it makes use of


class CandidateDetails(Bill):
    rule: NotRequired[str]
    actions: dict[str, int]
    metrics: dict[Metric, float]
    hindsight: NotRequired[CutoffGain]
    stock: NotRequired[Stock]
    floor: NotRequired[Floor]


class Candidate(Uplift, CandidateDetails, Appraisal):
    name: str
    model: str
    gain: float
    lift: float | None
    chance_best: float
    ruled_out: str | None
    effect: NotRequired[float]
    fit_seconds: NotRequired[float]
    predict_seconds: NotRequired[float]
    timing: NotRequired[Timing]


class SingleAction(Candidate):
    """An action that is taken in every row. Only a contender has an interval."""

    action: str
    is_contender: bool  # it earns more than the baseline, so the verdict weighed it


class Baseline(TypedDict):
    name: str
    gain: float
    stock: NotRequired[Stock]
    effect: NotRequired[float]


class Perfect(TypedDict):
    gain: float | None


class MetricChoice(TypedDict):
    metric: Metric
    choice: str
    cost: float


class ActionCell(TypedDict):
    action: str
    outcome: str
    rows: float
    gain: float


class BridgeStep(TypedDict):
    action: str
    outcome: str
    rows: int
    uplift: float


class CurvePoint(TypedDict):
    cutoff: float
    gain: float


class CutoffCurve(TypedDict):
    action: str
    points: list[CurvePoint]
    default: CurvePoint | None
    chosen: CurvePoint | None
    hindsight: CutoffGain


class CapacityPoint(TypedDict):
    multiple: float
    gain: float


class CapacityUse(TypedDict):
    limit: str
    action: str
    measure: Literal["rows", "units", "budget"]
    allowed: float
    used: float
    worth_of_one_more: float | None
    curve: list[CapacityPoint]


class CalibrationBand(TypedDict):
    outcome: str
    rows: int
    stated: float
    observed: float


class Segment(Uplift):
    segment: str
    rows: int
    baseline_gain: float
    gain: float


class Segments(TypedDict):
    by: str
    rows: list[Segment]


class Importance(TypedDict):
    feature: str
    importance: float
    importance_low: float | None
    importance_high: float | None


class Swap(Uplift):
    """The rows in which the baseline takes one action, and the leading model takes or would like another."""

    baseline: str
    action: str
    rows: int
    is_proven: bool  # if not, the model keeps to the baseline there, and `uplift` is only a forecast
    outcomes: dict[str, float]  # the share of each


# Without control rows, only the assumed rate is known.
Conversion = TypedDict(
    "Conversion",
    {
        "action": str,
        "from": str,
        "to": str,
        "assumed": float | None,
        "measured": float | None,
        "low": float | None,
        "high": float | None,
    },
)


class History(TypedDict):
    swaps: list[Swap]
    conversions: list[Conversion]


class Plan(TypedDict):
    """What the leader does, beside the baseline. Shares are of the rows' weight."""

    actions: dict[str, float]
    baseline_actions: dict[str, float]
    usual: NotRequired[list[float]]  # a quantity's 10th and 90th percentiles
    baseline_usual: NotRequired[list[float]]
    consulted: NotRequired[dict[str, float]]


class Trait(TypedDict):
    """A group of rows in which the leader acts more than elsewhere; or less, if it acts in most rows."""

    column: str
    test: str  # such as "over 1,400"
    share: float  # of all rows
    mean: float  # there: the share that gets the headline's action or source, or the mean quantity


class SavedRule(TypedDict):
    kind: str
    action: str | None  # taken from the cut-off on, if the rule comes to one
    cutoff: float | None
    outcome: str | None  # whose chance a trained model gives. None where the cut-off is on a score
    is_reversed: bool
    amounts: list[str]  # the columns that the payoff reads
    kept_actions: list[str]


class LeaderDetails(TypedDict):
    action_table: list[ActionCell]
    bridge: list[BridgeStep]
    cutoff_curve: CutoffCurve | None
    capacity: list[CapacityUse]
    calibration: list[CalibrationBand]
    segments: Segments | None
    periods: list[Segment] | None
    importance: list[Importance] | None
    plan: NotRequired[Plan]
    traits: NotRequired[list[Trait]]
    history: NotRequired[History]
    purchases: NotRequired[Purchases | None]


class LifetimePoint(TypedDict):
    run: float
    cost: float
    value: NotRequired[float]
    low: NotRequired[float]
    high: NotRequired[float]


class Lifetime(TypedDict):
    rows_per_run: float
    runs_per_year: float
    years: float
    discount_rate: float
    retrain_every_days: NotRequired[float]
    price_per_hour: NotRequired[float]
    runs: float
    rows_a_year: float
    retrainings: int
    leader: NotRequired[Appraisal]
    curve: list[LifetimePoint]


class Option(TypedDict):
    """`economics.frontier.analyse_options` explains each key."""

    name: str
    effect: float
    upfront: float
    per_run: float
    cost: float
    ratio: float | None
    times_best_ratio: float | None
    dominated: bool
    dominance: Literal["strict", "extended"] | None
    dominated_by: list[str]
    incremental_ratio: float | None
    incremental_to: str | None
    best_from_price: float | None
    best_to_price: float | None
    effect_to_match_ratio: float | None
    cost_to_match_ratio: float | None
    effect_to_reach_frontier: float
    cost_to_reach_frontier: float


class Crossing(TypedDict):
    """`economics.break_even.find_break_even` explains each key."""

    run: int | None
    ahead_until: int | None
    days: float | None
    date: str | None
    before_retraining: bool | None


class BreakEven(Crossing):
    challenger: str
    incumbent: str
    has_per_effect: bool
    run_per_effect: int | None
    ahead_until_per_effect: int | None
    days_per_effect: float | None
    date_per_effect: str | None
    before_retraining_per_effect: bool | None


def get_crossing_per_effect(pair: BreakEven) -> Crossing:
    """The keys that end in `_per_effect`, under their plain names."""
    return {
        "run": pair["run_per_effect"],
        "ahead_until": pair["ahead_until_per_effect"],
        "days": pair["days_per_effect"],
        "date": pair["date_per_effect"],
        "before_retraining": pair["before_retraining_per_effect"],
    }


class CostStudy(TypedDict):
    cost_unit: str | None
    options: list[Option]
    break_even: list[BreakEven]


class Flip(TypedDict):
    at: float
    direction: Literal["above", "below"]
    decision: Decision
    choice: str
    among_ties: bool
    in_range: bool


class Estimate(TypedDict):
    value: float
    margin: float | None  # half of its interval


class VerdictFigures(TypedDict):
    """The verdict's own figures, which allow for the leader's having been picked."""

    uplift: Estimate  # a year, where there is a workload
    net: Estimate  # in the sensitivity's `measure`


class VariedFigure(TypedDict):
    name: str
    value: float
    low: float
    high: float
    is_ranged: bool
    at_low: float
    at_high: float
    at_ends: NotRequired[list[VerdictFigures]]  # at `low` and at `high`
    swing: float
    searched: list[float]
    flips: list[Flip]
    worth_knowing: float | None


class Sensitivity(TypedDict):
    measure: Literal["npv", "uplift"]
    value: float
    figures: list[VariedFigure]
    chance_right: float | None
    chance_of_gain: float | None
    worth_knowing_all: float | None


class Method(TypedDict):
    split: str
    table_rows: int
    judged_from: str | None
    judged_to: str | None
    resampled: str
    scored_outcome: str | None
    seed: int
    hardware: str
    versions: dict[str, str]
    features: list[str]
    engine: str | None
    fingerprint: str | None


class CaseSummary(TypedDict):
    command: str
    title: str
    unit: str
    rows: int
    checks: list[Check]
    case: dict[str, Any]  # the keywords of `Case`


class Comparison(CaseSummary, CostStudy):
    weight: float
    verdict: Verdict
    today: str
    not_counted: list[str]
    baseline: Baseline
    perfect: Perfect
    candidates: list[Candidate]
    single_actions: NotRequired[list[SingleAction]]  # a stored policy may have none
    differences: list[Difference]
    choosing_by: list[MetricChoice]
    lifetime: Lifetime | None
    sensitivity: Sensitivity | None
    method: Method


class PayoffSummary(Comparison, LeaderDetails):
    kind: Literal["payoff"]
    policy: NotRequired[str]
    promise: NotRequired[Promise]
    saved_rule: NotRequired[SavedRule]


class Effect(TypedDict):
    name: str
    lower_is_better: bool


class EffectSummary(Comparison):
    kind: Literal["effect"]
    effect: Effect


class Cadence(TypedDict):
    runs_per_year: float | None
    lifetime_days: float | None
    discount_rate: float
    start: str | None


class CostsVerdict(TypedDict):
    choice: str
    text: str


class CostsSummary(TypedDict):
    kind: Literal["costs"]
    runs: float
    measure: str  # the name of the effect's column
    unit: str  # of the costs
    lower_is_better: bool
    cadence: Cadence
    options: list[Option]
    break_even: list[BreakEven]
    verdict: CostsVerdict
    checks: list[Check]


class PeriodFigures(Bill):
    """Gains are None until an outcome is in."""

    rows: int
    pending_rows: int
    planned_rows: float
    promised_gain: float
    promised_uplift: float
    promised_uplift_low: float | None
    promised_uplift_high: float | None
    due_uplift: float  # the promise for the rows that have an outcome, which `uplift` covers
    expected_gain: float
    expected_uplift: float
    pending_gain: float
    pending_uplift: float
    gain: float | None
    baseline_gain: float | None
    uplift: float | None
    uplift_low: float | None
    uplift_high: float | None
    volume_effect: float
    amount_effect: float
    model_effect: float
    # With a history:
    action_effect: NotRequired[float]  # what actions did to outcomes, beyond what the case assumes
    exploration_effect: NotRequired[float]  # the expected gain that exploring gave up
    unmeasured_rows: NotRequired[int]  # whose uplift rests on the forecast


class Period(PeriodFigures):
    period: str | float
    alarm: bool
    is_open: bool  # its outcomes are still arriving, so it raises no alarm


class Present(PeriodFigures):
    """The latest periods whose outcomes are in, as far back as they are alike."""

    since: str | float
    until: str | float
    state: Literal["steady", "recovered", "decayed", "losing"]
    is_measured: bool  # if not, most of its uplift rests on the forecast


class Retraining(TypedDict):
    since: str | float
    signs: list[Sign]
    lost: float
    is_shortfall: bool  # of gain from its forecast, which retraining need not win back
    loss_per_row: float
    loss_a_period: float
    loss_a_year: float | None
    training_seconds: float | None
    cost: float | None
    payback_rows: float | None
    payback_days: float | None
    pays: bool | None


class MonitorVerdict(TypedDict):
    decision: MonitorDecision
    advice: Advice
    alarm: bool
    text: str


class MonitorMethod(TypedDict):
    actions: Literal["as taken", "decided afresh"]
    volume: str
    resampled: str
    seed: int


class MonitorFindings(CaseSummary):
    pending_rows: int
    by: str
    policy: str
    promise: Promise
    periods: list[Period]
    total: PeriodFigures
    now: Present | None  # None until a period's outcomes are in
    retraining: Retraining | None
    conversions: list[Conversion]
    promised: NotRequired[Bill]  # for as many rows
    method: MonitorMethod


class MonitorSummary(MonitorFindings):
    kind: Literal["monitor"]
    verdict: MonitorVerdict


class OrderLine(TypedDict):
    row: dict[str, str]  # its time and its series
    action: float
    expected_gain: float


class DecisionTotals(TypedDict):
    """What `Policy.decide_file` returns."""

    rows: int
    unit: str
    expected_gain: float
    actions: dict[str, float]
    checks: list[Check]
    sheet: NotRequired[list[OrderLine]]
    exploration: NotRequired[Trial]
    consult: NotRequired[
        dict[str, int]
    ]  # the rows that need each priced source before they can have an action


ComparisonSummary = PayoffSummary | EffectSummary
Summary = PayoffSummary | EffectSummary | CostsSummary | MonitorSummary
