"""The written schema of the saved file: every record that it may hold, and every key of each.

The names in quotes belong to the file, and never change. A class may be renamed or moved freely,
and a renamed field keeps its key by giving ``attribute=``. A new field needs one `Field` here,
and a default in its class that says what files without it meant.
"""

from dataclasses import dataclass

from mistic_lab import events
from mistic_lab.model.adaptation import Adaptation, Move
from mistic_lab.model.fitted import Recipe, Summary
from mistic_lab.model.marginals import Marginals
from mistic_lab.model.predictor import Predictor
from mistic_lab.model.region import Region
from mistic_lab.svm.machine import Calibration, Machine
from mistic_lab.tables.features import Categorical, Numeric
from mistic_lab.tables.space import FeatureSpace
from mistic_lab.tasks.survival.risks import Risks


@dataclass(frozen=True)
class Field:
    """A key in the file, and what it means. ``attribute`` holds it, if that has another name."""

    key: str
    meaning: str
    attribute: str = ""

    @property
    def held_in(self) -> str:
        return self.attribute or self.key


class Record:
    """A record's name in the file, the class that holds it, and what of it is left ``unsaved``."""

    def __init__(self, name: str, kind: type, *fields: Field, unsaved: tuple[str, ...] = ()):
        self.name, self.kind, self.fields, self.unsaved = name, kind, fields, unsaved


MODEL = (
    Record(
        "predictor",
        Predictor,
        Field("task", "The kind of problem."),
        Field("space", "The `feature_space` of the panel."),
        Field("machines", "One `machine`, or one for each of three or more classes."),
        Field("classes", "The sorted labels, or null for regression and survival."),
        Field("positive", "The position in `classes` of the positive class, or null."),
        Field("region", "The `region` of the training rows, or null."),
        Field("marginals", "The `marginals` of the training rows, or null."),
        Field("default_reference", "What attributions start from, unless a call says otherwise."),
        Field("risks", "The `risks` of a survival model, or null."),
        unsaved=("members",),
    ),
    Record(
        "risks",
        Risks,
        Field("times", "Rising times, in the unit of the training table."),
        Field("hazards", "The cumulative hazard by each time, for a log relative hazard of 0."),
        Field("last", "The last follow-up, past which there is no answer."),
        Field("horizon", "The time that risks refer to."),
        Field("middle", "The log relative hazard that halves the training rows."),
        Field("threshold", "The risk by the horizon above which a row is at high risk."),
        Field("stepped", "Whether the hazard jumps at each time, or rises evenly between them."),
    ),
    Record(
        "feature_space",
        FeatureSpace,
        Field("features", "A `numeric` or `categorical` for each feature, in the table's order."),
        Field("positions", "Each feature's position in the training table."),
        Field("table_width", "How many columns the training table had."),
        Field("named", "Whether they had names. If not, tables are read by position."),
        Field("table_names", "The names of all the training table's columns."),
    ),
    Record(
        "numeric",
        Numeric,
        Field("name", "The column's name."),
        Field("typical", "The training median."),
        Field("low", "The lower end of the training range."),
        Field("high", "The upper end of the training range."),
        Field("integer", "Whether every training value was whole."),
        Field("knee", "Where the axis turns from straight to logarithmic; 0 if it never does."),
        Field("centre", "What is subtracted on that axis."),
        Field("scale", "What the difference is divided by."),
        Field("softness", "From how many scales outliers are pulled in; 0 if they are not."),
        Field("gaps", 'What a blank is read as: "typical", or "low" for the lower stand-in.'),
        Field("codes", "Values, such as -9999, that are read as blanks."),
        Field("gap_share", "The share of the training cells that were blank."),
        Field("stand_ins", "The values for `<LOD` and `>ULOQ`; null for just beyond the range."),
        Field("origin", "What is subtracted from a value before all else; 0 unless adapted."),
    ),
    Record(
        "categorical",
        Categorical,
        Field("name", "The column's name."),
        Field("typical", "The commonest category, which stands in for a missing value."),
        Field("categories", "The categories, each of which has an encoded column."),
        Field("weight", "What the column of a row's category holds. The others hold 0."),
        Field("gap_share", "The share of the training cells that were blank."),
        Field("unseen", "What every column holds for a value outside `categories`."),
    ),
    Record(
        "machine",
        Machine,
        Field("kernel", "The kernel, by its registered name."),
        Field("params", "The kernel's parameters."),
        Field("columns", "The encoded columns that it reads, in the order of `support`'s."),
        Field("support", "The support vectors or centres, one to a row."),
        Field("coef", "The coefficient of each."),
        Field("intercept", "What is added to their sum."),
        Field("rows", "Each support vector's position in the training table; empty for centres."),
        Field("at_bound", "Whether each coefficient is large enough to mark a misfit row."),
        Field("calibration", "The `calibration` that gives a probability, or null."),
        Field("sizes", "How many rows each centre is the mean of; null for support vectors."),
    ),
    Record(
        "calibration",
        Calibration,
        Field("slope", "What the machine's output is multiplied by."),
        Field("offset", "What is then added, to give the log-odds of the second class."),
    ),
    Record(
        "region",
        Region,
        Field("centre", "What is subtracted from each encoded column."),
        Field("scale", "What each is then divided by."),
        Field("axes", "The leading principal axes, along which the clusters are described."),
        Field("remainder", "The variance in every other direction."),
        Field("means", "The mean of each cluster."),
        Field("whiteners", "The inverse Cholesky factor of each cluster's covariance."),
        Field("handicaps", "What is added to a squared distance from each cluster."),
        Field("usual", "The distance that a tenth of the training rows exceed."),
        Field("rare", "The distance that one new row in fifty exceeds."),
        Field("far", "The distance that next to no row exceeds."),
        Field("count", "How many rows it describes."),
        Field("decimals", "By feature, the decimal places that its numbers have."),
        Field("levels", "By feature, its values, if it has only a few."),
        Field("codes", "By feature, a common value that lies apart from the others."),
        Field("cores", "By feature, the range of its values without codes and strays."),
        Field("dummies", "The sets of yes/no columns that spell one category; null is all off."),
    ),
    Record(
        "marginals",
        Marginals,
        Field("points", "A few encoded values that stand for each feature's distribution."),
        Field("shares", "How likely each feature is to take each of them."),
    ),
    Record(
        "summary",
        Summary,
        Field("panel", "The names of the panel's features, best first."),
        Field("parameters", "The final model's point of the grid."),
        Field("score", "The score that chose the panel."),
        Field("ignored", "The columns that could not be features, each with the reason."),
        Field("recipe", "The `recipe` of the fit."),
        Field("deviation", "How far a compact model strays from its original, or null."),
        Field("held_out_quantiles", "Quantiles of each of two classes' out-of-fold log-odds."),
        Field("class_shares", "Each class's share of the training weight; empty without weights."),
        Field("adaptations", "An `adaptation` for each call of `adapt`, oldest first."),
        Field("rarely_varying", "The panel's numbers in which under five subjects may differ."),
        Field("most_repeats", "The most training rows that one subject is known to have."),
    ),
    Record(
        "adaptation",
        Adaptation,
        Field("rows", "How many new rows were given."),
        Field("paired", "Whether their first measurements were given too."),
        Field("moves", "A `move` for each numeric feature that was considered."),
        Field("recalibration", "What the rows' outcomes did to the output, in words, or nothing."),
        Field("prevalence", "By class, the share that was asked for, or null."),
        Field("shares", "Each class's share that the probabilities then assume, if it changed."),
    ),
    Record(
        "move",
        Move,
        Field("feature", "The feature's name."),
        Field("how", 'Whether its move was "linear" or "curved", or else why it stayed.'),
        Field("rows", "How many values, or pairs of values, there were."),
        Field("slope", "How many new units make an old one, or null."),
        Field("offset", "The new value of an old 0, or null."),
        Field("correlation", "That of the paired samples after the move, or null."),
        Field("error", "Their root mean square difference as a kernel sees them, or null."),
    ),
    Record(
        "recipe",
        Recipe,
        Field("kernel", "The kernel's name."),
        Field("scaling", "How the columns were scaled."),
        Field("search", "The search's name."),
        Field("path", "The path that the panel came from."),
        Field("ranker", "The ranker's name."),
        Field("scoring", "The selection score's name."),
        Field("size_rule", "The name of the rule that chose the panel's size."),
        Field("per_fold", "Whether each split repeated the search on its own training rows."),
        Field("refined", "Whether the panel was annealed afterwards."),
        Field("splits", "How many splits scored each panel."),
        Field("rows_per_split", "How many rows a split trained on."),
        Field("candidates", "The size of the grid."),
        Field("rows", "How many rows the training table had."),
        Field("features", "How many features it had."),
        Field("groups", "How many groups it had, or null."),
        Field("synthetic_outliers", "How many made-up outliers tuned a novelty detector."),
        Field("search_rows", "The size of the sample that a large table's search ran on."),
        Field("machine", "The machine's parameters that held for the whole grid."),
        Field("threshold", "The rule that placed the boundary, or null."),
        Field("keep", "The features that every panel had to hold."),
        Field("class_rows", "How many training rows each class had."),
        Field("class_names", "What the table called a novelty detector's outliers and inliers."),
        Field("settings", "Each of the estimator's parameters at the fit, as short text."),
        Field("edited", "What was set by hand after the search: size, panel, or nothing."),
        Field(
            "design_columns", "The column that held the groups, batches or weights, by argument."
        ),
    ),
)

EVERY_EVENT = (
    Field("run_id", "The same for all events of one call."),
    Field("seq", "The event's position in its run."),
    Field("elapsed", "The seconds since the run started."),
)

EVENTS = (
    Record(
        "run_started",
        events.RunStarted,
        *EVERY_EVENT,
        Field("kind", "The name of the search or other call."),
    ),
    Record(
        "candidates_scored",
        events.CandidatesScored,
        *EVERY_EVENT,
        Field("num_features", "The panel's size."),
        Field("scores", "The mean score of each point of the grid."),
    ),
    Record(
        "step_completed",
        events.StepCompleted,
        *EVERY_EVENT,
        Field("step", "The step's number."),
        Field("path", "The path that it belongs to."),
        Field("num_features", "The panel's size."),
        Field("score", "The mean of `scores`."),
        Field("scores", "The selection score of each split."),
        Field("metrics", "Each of the scorer's metrics, for each split."),
        Field("added", "The names that joined the panel."),
        Field("removed", "The names that left it."),
        Field("panel", "The names that it holds."),
        Field("parameters", "The winning point of the grid."),
        Field("eligible", "Whether the panel is within the limits on its size."),
    ),
    Record(
        "move_proposed",
        events.MoveProposed,
        *EVERY_EVENT,
        Field("iteration", "The move's number."),
        Field("operation", "Whether it adds, removes, swaps or does several of these."),
        Field("num_features", "The proposed panel's size."),
        Field("score", "The proposed panel's score."),
        Field("accepted", "Whether the move was made."),
        Field("current_score", "The search's score afterwards."),
        Field("best_score", "Its best score so far."),
        Field("temperature", "The annealing temperature."),
        Field("members", "The members that the move concerns."),
        Field("added", "The names that would join the panel."),
        Field("removed", "The names that would leave it."),
    ),
    Record(
        "knee_chosen",
        events.KneeChosen,
        *EVERY_EVENT,
        Field("num_features", "The chosen panel's size."),
        Field("score", "Its score."),
        Field("search_id", "The run whose curve it was chosen from."),
        Field("panel", "The names that it holds."),
        Field("path", "The path that it lies on."),
    ),
    Record(
        "fold_completed",
        events.FoldCompleted,
        *EVERY_EVENT,
        Field("fold", "The outer fold's number."),
        Field("num_features", "The size of its panel."),
        Field("metric", "The metric's name."),
        Field("score", "The metric on the rows that the fold held out."),
        Field("panel", "The names in its panel."),
    ),
    Record(
        "chance_scored",
        events.ChanceScored,
        *EVERY_EVENT,
        Field("search_id", "The run of the search that was repeated on shuffled targets."),
        Field("sizes", "The panel sizes that it visited."),
        Field("low", "The lowest score at each size."),
        Field("high", "The highest."),
    ),
    Record(
        "assessed",
        events.Assessed,
        *EVERY_EVENT,
        Field("metric", "The main metric's name."),
        Field("estimate", "Its value."),
        Field("low", "The lower end of its interval."),
        Field("high", "The upper end."),
        Field("confidence", "The interval's level."),
        Field("rows", "How many rows were scored."),
        Field("key", "What identifies the assessment."),
    ),
    Record(
        "progress",
        events.Progress,
        *EVERY_EVENT,
        Field("done", "How many units of work were finished."),
        Field("total", "How many there were."),
        Field("stage", "What they were units of."),
        Field("seconds_left", "The estimate of the time left."),
    ),
    Record(
        "run_finished",
        events.RunFinished,
        *EVERY_EVENT,
        Field("status", "Whether the call was done or stopped."),
        Field("message", "What it said on ending."),
    ),
)

RECORDS = (*MODEL, *EVENTS)
