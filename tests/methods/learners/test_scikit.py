import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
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
        (GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {}), False, "search inside the pipeline"),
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
