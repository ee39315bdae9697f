"""The data of each kind of event. This is the stored format, so keys are added and never changed.

docs/events.md says what each key means, and is tested against these types.
"""

from typing import Any, Literal, NotRequired, TypeAlias

from typing_extensions import TypedDict

from goalward._declarations.values import Record

Inputs: TypeAlias = dict[str, list[str]]
"""For each parameter, the ids of the values that fill it."""

Setback: TypeAlias = Literal["failed", "unavailable", "stuck", "declined", "cancelled"]


class Error(TypedDict):
    """An exception, or another reason that something has no result."""

    message: str
    type: NotRequired[str]
    where: NotRequired[str]
    traceback: NotRequired[str]
    retried: NotRequired[bool]
    in_doubt: NotRequired[bool]
    expired: NotRequired[bool]
    blocked: NotRequired[bool]


class Cause(TypedDict):
    """One entry of an explanation. The causes that explain it follow, at a greater `depth`."""

    step: str
    text: str
    is_root: bool
    depth: NotRequired[int]
    condition: NotRequired[str]
    needs: NotRequired[list[str]]
    makers: NotRequired[list[str]]
    cure: NotRequired[str]


class Remedy(TypedDict, total=False):
    """Changes that together give a stopped run a plan, `provided` that some claims then hold.

    They are inputs to `give`, of which the `forged` ones stand in for steps' results; steps to
    `retry`, to `equip` with a model or tools, and to allow more `runs`; and conditions to `retest`.
    """

    give: list[str]
    forged: list[str]
    retry: list[str]
    equip: list[str]
    runs: list[str]
    retest: list[str]
    provided: list[str]


class Parent(TypedDict):
    """The call that a child run answers. In a batch of `items`, at most `limit` are at work."""

    run: str
    scope: str
    call: str
    items: NotRequired[int]
    limit: NotRequired[int]


class ResultIds(TypedDict):
    """A run's result, by the ids of its values."""

    values: list[str | None]
    tuple: bool


class Proposal(TypedDict):
    """A step's result that awaits approval, or that a person reports."""

    records: list[Record | None]
    tuple: bool


class InScope(TypedDict):
    """An event from within a job. `scope` is an attempt's id, or `"planner"`."""

    scope: str


class OfCall(InScope):
    """An event of a call, by whose key the journal answers that call after a restart."""

    call: str


Unit: TypeAlias = Literal["usd", "seconds"]


class StepCosts(TypedDict):
    """The mean `cost` of a step over some `runs`, and how often it had each outcome."""

    runs: int
    cost: float
    rates: dict[str, float]


class Costs(TypedDict):
    """The measured costs that an agent plans by."""

    unit: Unit
    steps: dict[str, StepCosts]


class RunStarted(TypedDict):
    agent: str
    planner: str
    goals: list[str]
    goal_keys: list[str]
    inputs: list[Record]
    budget: NotRequired[dict[str, Any] | None]
    caller: NotRequired[Any]
    models: NotRequired[list[str]]
    instance: NotRequired[str]
    parent: NotRequired[Parent]
    carried: NotRequired[dict[str, Any]]
    costs: NotRequired[Costs]


class RunResumed(TypedDict):
    inputs: list[Record]
    replaces: list[str]
    stale: list[str]
    budget: dict[str, Any] | None
    models: NotRequired[list[str]]
    again: NotRequired[list[str]]
    drops: NotRequired[list[str]]


class RunStopped(TypedDict):
    status: str
    result: NotRequired[ResultIds]
    reason: NotRequired[str]
    explanation: NotRequired[str]
    headline: NotRequired[str]
    causes: NotRequired[list[Cause]]
    notes: NotRequired[list[str]]
    advice: NotRequired[list[str]]
    remedies: NotRequired[list[Remedy]]
    error: NotRequired[Error | None]
    refusal: NotRequired[str]
    effects: NotRequired[list[str]]
    left: NotRequired[bool]


class CancelRequested(TypedDict):
    reason: str
    forced: NotRequired[bool]


class Decided(TypedDict):
    decision: Literal["start", "wait", "finish", "give_up"]
    reason: str
    steps: NotRequired[list[str]]
    plan: NotRequired[dict[str, Any]]
    as_planned: NotRequired[bool]
    reserve: NotRequired[dict[str, Any] | None]
    memo: NotRequired[Any]
    again: NotRequired[bool]
    sees: NotRequired[list[str]]
    at_most: NotRequired[int]
    stop: NotRequired[list[str]]
    inputs: NotRequired[list[list[str]]]
    values: NotRequired[dict[str, Record]]
    goal: NotRequired[str | None]
    result: NotRequired[ResultIds]
    worker_models: NotRequired[list[str]]


class PlannerFailed(TypedDict):
    error: Error
    worker_models: NotRequired[list[str]]


class ConditionEvaluated(InScope):
    condition: str
    inputs: Inputs
    values: NotRequired[dict[str, Record]]
    holds: NotRequired[bool]
    error: NotRequired[Error]
    failed: NotRequired[bool]
    afresh: NotRequired[bool]
    otherwise: NotRequired[str]
    foreseen: NotRequired[bool]


class StepStarted(TypedDict):
    step: str
    attempt: str
    inputs: Inputs
    effect: NotRequired[Literal["plain", "guarded"]]
    uses: NotRequired[list[str]]
    undoable: NotRequired[bool]
    resumed: NotRequired[bool]
    position: NotRequired[int]


class StepDropped(TypedDict):
    step: str
    position: int
    reason: str


class StepEntered(OfCall):
    count: int


class StepRetried(InScope):
    attempt: str
    error: Error


class StepFinished(TypedDict):
    step: str
    attempt: str
    values: list[Record | None]
    empty: NotRequired[bool]
    tuple: NotRequired[bool]
    flags: NotRequired[dict[str, bool]]
    recheck: NotRequired[list[str]]
    replaces: NotRequired[list[str]]
    stale: NotRequired[list[str]]
    born_stale: NotRequired[bool]
    commits: NotRequired[Literal["values", "posts"]]
    holds: NotRequired[Literal["values", "posts", "nothing"]]
    undoable: NotRequired[bool]
    surprise: NotRequired[bool]
    foreseen: NotRequired[bool]


class StepFailed(TypedDict):
    step: str
    attempt: str
    status: Setback
    error: Error
    stops: NotRequired[bool]
    halts: NotRequired[bool]
    unsettled: NotRequired[bool]
    harmless: NotRequired[bool]
    did_nothing: NotRequired[bool]
    lapsed: NotRequired[bool]


class Suspended(InScope):
    on: list[str]
    refusal: str | None
    joins: NotRequired[list[list[str]]]


class TextStreamed(OfCall):
    text: str
    restart: NotRequired[bool]


class BudgetReserved(OfCall):
    tokens: int
    usd: float | None


class Intercepted(TypedDict, total=False):
    """What middleware did with a call."""

    blocked: bool
    stopped: bool
    unsent: bool


class ModelOutcome(Intercepted, total=False):
    """What came of one request to a model."""

    tokens: int
    usd: float | None
    reply: dict[str, Any]
    input_tokens: int
    output_tokens: int
    cut_off: bool
    withheld: bool
    error: str
    pieces: list[int]
    left_early: bool
    estimated: bool
    partial: str
    paused: bool
    follows: int
    fallback: int


class ModelCalled(OfCall, ModelOutcome):
    model: str
    messages: list[dict[str, Any]]
    tools: list[str]
    seconds: float


class CallEntered(OfCall):
    count: int
    tool: NotRequired[str]
    name: NotRequired[str]


class ToolOutcome(Intercepted, total=False):
    """What came of a tool call."""

    result: Any
    kept: Record
    unkept: str
    error: str
    error_type: str


class ToolCalled(OfCall, ToolOutcome):
    tool: str
    began: NotRequired[str]
    arguments: dict[str, Any]


class OnceCalled(OfCall):
    name: str
    value: Record


class OnceRaised(OfCall):
    name: str
    error: str


class Bound(InScope):
    key: str
    value: Record


class Progress(InScope):
    step: str
    text: str


class Ask(TypedDict):
    """What a person is asked."""

    kind: Literal["confirm", "form", "doubt"]
    message: str
    schema: dict[str, Any]
    values: dict[str, Any]
    type: NotRequired[str]
    flat: NotRequired[bool]
    until: NotRequired[str]
    approver: NotRequired[str]
    result: NotRequired[Proposal]


class QuestionAsked(OfCall, Ask):
    question: str


class QuestionAnswered(TypedDict):
    question: str
    accepted: bool
    by: str | None
    value: NotRequired[Record]
    result: NotRequired[Proposal]


class WaitStarted(OfCall):
    wait: str
    until: NotRequired[str]
    signal: NotRequired[str]
    keys: NotRequired[list[str]]
    result: NotRequired[Proposal]


class DeadlinePassed(TypedDict):
    wait: str


class SignalReceived(TypedDict):
    value: Record
    key: str
    to: str


class SignalDelivered(TypedDict):
    wait: str
    signal: int


class UndoRequested(TypedDict):
    reason: str
    attempts: list[str]
    order: list[list[str]]
    stale: list[str]
    again: list[str]
    stop: NotRequired[RunStopped]


class OfUndo(InScope):
    step: str
    attempt: str


class UndoFailed(OfUndo):
    error: Error


Payload: TypeAlias = (
    tuple[Literal["run_started"], RunStarted]
    | tuple[Literal["run_resumed"], RunResumed]
    | tuple[Literal["run_stopped"], RunStopped]
    | tuple[Literal["cancel_requested"], CancelRequested]
    | tuple[Literal["decided"], Decided]
    | tuple[Literal["planner_failed"], PlannerFailed]
    | tuple[Literal["condition_evaluated"], ConditionEvaluated]
    | tuple[Literal["step_started"], StepStarted]
    | tuple[Literal["step_dropped"], StepDropped]
    | tuple[Literal["step_entered"], StepEntered]
    | tuple[Literal["step_retried"], StepRetried]
    | tuple[Literal["step_finished"], StepFinished]
    | tuple[Literal["step_failed"], StepFailed]
    | tuple[Literal["suspended"], Suspended]
    | tuple[Literal["text_streamed"], TextStreamed]
    | tuple[Literal["budget_reserved"], BudgetReserved]
    | tuple[Literal["budget_released"], OfCall]
    | tuple[Literal["model_called"], ModelCalled]
    | tuple[Literal["call_entered"], CallEntered]
    | tuple[Literal["tool_called"], ToolCalled]
    | tuple[Literal["once_called"], OnceCalled]
    | tuple[Literal["once_raised"], OnceRaised]
    | tuple[Literal["bound"], Bound]
    | tuple[Literal["progress"], Progress]
    | tuple[Literal["question_asked"], QuestionAsked]
    | tuple[Literal["question_answered"], QuestionAnswered]
    | tuple[Literal["wait_started"], WaitStarted]
    | tuple[Literal["deadline_passed"], DeadlinePassed]
    | tuple[Literal["signal_received"], SignalReceived]
    | tuple[Literal["signal_delivered"], SignalDelivered]
    | tuple[Literal["undo_requested"], UndoRequested]
    | tuple[Literal["undo_started"], OfUndo]
    | tuple[Literal["undo_finished"], OfUndo]
    | tuple[Literal["undo_failed"], UndoFailed]
)
"""An event's kind and data. Matching on the kind narrows the type of the data."""
