import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RandomizedSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from neyman import InputError
from neyman.methods import learners
from neyman.methods.learners.scikit import require_suitable
from neyman.options.estimators import Estimator


def test_a_search_is_tuned_inside_each_training_fold(confounded, quick):
    frame = confounded(200).assign(fold=np.arange(200) % 3)
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [0.1, 30, 1000]}, cv=3)
    ours = quick(frame, learner=search, folds="fold").predictions
    x = frame[["x1", "x2", "x3"]].to_numpy()
    for fold in range(3):
        train = frame.fold != fold
        assert ours.outcome[~train].to_numpy() == pytest.approx(search.fit(x[train], frame.y[train]).predict(x[~train]))


def test_a_file_can_name_a_nested_pipeline(confounded, quick):
    steps = [
        ["scale", {"class": "sklearn.preprocessing.StandardScaler"}],
        ["fit", {"class": "sklearn.linear_model.Ridge"}],
    ]
    named = quick(confounded(), learner={"class": "sklearn.pipeline.Pipeline", "params": {"steps": steps}})
    assert named.effects.equals(quick(confounded(), learner=make_pipeline(StandardScaler(), Ridge())).effects)


def test_a_step_can_select_columns_by_name(confounded, quick):
    only_x1 = make_pipeline(make_column_transformer(("passthrough", ["x1"])), LinearRegression())
    expected = quick(confounded(), learner="ols", controls="x1").effects.estimate[0]
    assert quick(confounded(), learner=only_x1).effects.estimate[0] == pytest.approx(expected)


def test_unseeded_learners_and_splitters_repeat(confounded, quick):
    forest = GridSearchCV(RandomForestRegressor(3), {"max_depth": [2, 3]}, cv=KFold(2, shuffle=True))
    first, second = (quick(confounded(), learner=forest, folds=2, threads=count) for count in (1, 2))
    assert first.findings.effects == second.findings.effects
    assert forest.cv.random_state is None and forest.estimator.random_state is None


def test_classifiers_give_probabilities(confounded, quick):
    learner = {"outcome": "linear", "treatment": LogisticRegression(C=np.inf, tol=1e-10)}
    expected = quick(confounded()).predictions.treatment.to_numpy()
    assert quick(confounded(), learner=learner).predictions.treatment.to_numpy() == pytest.approx(expected, abs=1e-5)


def test_weights_reach_the_last_step_of_a_pipeline(confounded, quick):
    frame = confounded().assign(w=lambda frame: np.exp(frame.y / 2))
    ours = quick(frame, learner=make_pipeline(StandardScaler(), LinearRegression()), weights="w")
    assert ours.effects.estimate[0] == pytest.approx(quick(frame, learner="ols", weights="w").effects.estimate[0])


@pytest.mark.parametrize(
    "search",
    [
        RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 1000)}, n_iter=2, cv=2),
        make_pipeline(StandardScaler(), RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 1000)}, n_iter=2, cv=2)),
        GridSearchCV(make_pipeline(Ridge()), {"ridge": [RandomForestRegressor(3)]}, cv=2),
    ],
    ids=["alone", "in a pipeline", "among estimators"],
)
def test_a_search_follows_the_seed(confounded, quick, search):
    frame = confounded(200).assign(fold=np.arange(200) % 2)
    first, again, other = (quick(frame, learner=search, folds="fold", seed=seed).effects for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


SCORED = []


class Witness(RegressorMixin, BaseEstimator):
    """Notes the rows and weights that it was fitted and scored on."""

    def __init__(self, level=0.0):
        self.level = level

    def fit(self, x, y, sample_weight=None):
        self.seen_ = x, sample_weight
        return self

    def predict(self, x):
        return np.full(len(x), self.level)

    def score(self, x, y, sample_weight=None):
        SCORED.append((self.seen_, (x, sample_weight)))
        return 0.0


def searching(cv=3):
    return GridSearchCV(Witness(), {"level": [0.0, 0.1]}, cv=cv)


@pytest.mark.parametrize(
    "search",
    [
        searching(),
        searching(KFold(3, shuffle=True)),
        searching(GroupKFold(3)),
        RandomizedSearchCV(Witness(), {"level": [0.0, 0.1]}, n_iter=2),
        make_pipeline("passthrough", searching()),
        GridSearchCV(make_pipeline("passthrough", Witness()), {"witness__level": [0.0, 0.1]}),
        VotingRegressor([("one", searching()), ("other", searching())]),
    ],
    ids=["grid", "shuffled", "groups", "randomized", "in a pipeline", "around a pipeline", "side by side"],
)
def test_a_search_keeps_clusters_whole_and_weights_its_fits_and_scores(confounded, quick, search):
    frame = confounded(240).assign(town=np.arange(240) % 40, x1=np.arange(240) % 40, w=lambda frame: np.exp(frame.x2))
    weights = {} if isinstance(search, VotingRegressor) else {"weights": "w"}
    SCORED.clear()
    quick(frame, learner={"outcome": search, "treatment": "linear"}, cluster="town", folds=2, **weights)
    assert SCORED
    for fitted, scored in SCORED:
        assert not set(fitted[0][:, 0]) & set(scored[0][:, 0])
        for x, w in (fitted, scored) if weights else ():
            assert w / w.sum() == pytest.approx(np.exp(x[:, 1]) / np.exp(x[:, 1]).sum())


class NotANumber(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        return self

    def predict(self, x):
        return np.full(len(x), np.nan)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"learner": LogisticRegression()}, "is a classifier"),
        ({"learner": {"outcome": "ols", "treatment": SVC()}}, "needs probabilities"),
        ({"learner": KNeighborsRegressor(), "weights": "w"}, "takes no `sample_weight`"),
        ({"learner": NotANumber()}, "finite prediction"),
        ({"learner": {"class": "subprocess.Popen", "params": {"args": "true"}}}, "not a subclass"),
        ({"learner": {"class": "sklearn.linear_model.Rigde"}}, "Cannot import"),
        ({"learner": {"class": "sklearn.linear_model.Ridge", "params": {"alfa": 1}}}, "alfa"),
    ],
)
def test_an_unusable_learner_is_refused(confounded, quick, keys, cause):
    with pytest.raises(InputError, match=cause):
        quick(confounded().assign(w=lambda frame: 1 + frame.index % 2), **keys)


@pytest.mark.parametrize(
    ("estimator", "binary", "cause"),
    [
        (LogisticRegression(), False, "is a classifier"),
        (SVC(), True, "needs probabilities"),
        (make_pipeline(StandardScaler(), KNeighborsRegressor()), False, "takes no `sample_weight`"),
        (GridSearchCV(make_pipeline(StandardScaler(), KNeighborsRegressor()), {}), False, "takes no `sample_weight`"),
        (GridSearchCV(Ridge(), {}, scoring=lambda fitted, x, y: 0.0), False, "`scoring`.* takes no `sample_weight`"),
    ],
)
def test_an_unsuitable_estimator_is_refused_before_any_fit_and_by_the_fit(fold, estimator, binary, cause):
    x = np.arange(50.0)
    one, learner = fold(x[:, None], x % 2 if binary else x, 1 + x), Estimator.of(estimator)
    with pytest.raises(InputError, match=cause):
        require_suitable(learner, one.problem.mean, weighted=True)
    with pytest.raises(InputError, match=cause):
        learners.fit(one.features, one.problem, learner)


def test_an_estimator_that_takes_no_weights_suits_unweighted_rows(fold):
    x = np.arange(50.0)
    require_suitable(Estimator.of(KNeighborsRegressor()), fold(x[:, None], x).problem.mean, weighted=False)
