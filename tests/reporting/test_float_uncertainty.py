"""The float head against its definitions, evaluated with 200 digits."""

from decimal import Decimal, localcontext

import numpy as np
import pytest

from tinyde_hls.ir.model import Standardization
from tinyde_hls.reporting.uncertainty import float_outputs

TARGETS = Standardization(mean=np.array([10.0, -5.0]), std=np.array([2.0, 3.0]))


def exact_scores(logits):
    """For one sample's logits [M, K]."""

    def entropy(p):
        return -sum(value * value.ln() for value in p)

    with localcontext(prec=200):
        powers = np.array([[Decimal(z).exp() for z in member] for member in logits])
        p = powers / powers.sum(axis=1, keepdims=True)
        members = len(p)
        mean = p.sum(axis=0) / members
        return {
            "mean": mean,
            "entropy": entropy(mean),
            "mutual_information": entropy(mean) - sum(map(entropy, p)) / members,
            "max_disagreement": max((one - other).max() for one in p for other in p),
            "aleatoric": sum((np.diag(row) - np.outer(row, row)).trace() for row in p) / members,
            "epistemic": sum(np.outer(row - mean, row - mean).trace() for row in p) / members,
        }


@pytest.mark.parametrize("margin", [0, 20, 50, 150])
def test_class_scores_keep_their_digits_however_confident(margin):
    logits = np.random.default_rng(margin).normal(size=(3, 4, 5))
    logits[:, :, 2] += margin
    outputs = float_outputs(logits, "logits", None)
    for sample in range(4):
        for name, exact in exact_scores(logits[:, sample]).items():
            np.testing.assert_allclose(outputs[name][sample], np.asarray(exact, float), rtol=1e-9)
    np.testing.assert_array_equal(outputs["label"], outputs["mean"].argmax(axis=1))


@pytest.mark.parametrize("members", [1, 3])
def test_equal_members_disagree_by_exactly_nothing(members):
    logits = np.repeat(np.random.default_rng(0).normal(size=(1, 50, 4)), members, axis=0)
    outputs = float_outputs(logits, "logits", None)
    for name in ("mutual_information", "max_disagreement", "epistemic"):
        assert not outputs[name].any()
    assert not float_outputs(logits[..., :2], "values", TARGETS)["epistemic"].any()


@pytest.mark.filterwarnings("error")
def test_extreme_logits_give_finite_scores():
    outputs = float_outputs(np.float32([[[1e30, -1e30]], [[-1e30, 1e30]]]), "logits", None)
    assert outputs["mutual_information"] == pytest.approx([np.log(2)])
    assert (outputs["aleatoric"], outputs["max_disagreement"]) == ([0], [1])


def test_a_binary_logit_is_that_of_the_second_class():
    outputs = float_outputs(np.full((2, 1, 1), np.log(3)), "binary", None)
    np.testing.assert_allclose(outputs["mean"], [[0.25, 0.75]])
    assert (outputs["label"], outputs["members"].shape) == ([1], (2, 1, 1))


def test_regression_is_in_the_users_units():
    one, three = np.log(np.expm1([1, 3]))
    raw = np.array([[[1, 0, one, one]], [[3, 0, three, one]]])
    outputs = float_outputs(raw, "mean-variance", TARGETS)
    np.testing.assert_allclose(outputs["mean"], [[14, -5]])
    np.testing.assert_allclose(outputs["aleatoric"], [[8, 9]])
    np.testing.assert_allclose(outputs["epistemic"], [[4, 0]])
    np.testing.assert_allclose(outputs["variance"], [[12, 9]])
    np.testing.assert_allclose(outputs["members"], [[[12, -5, one, one]], [[16, -5, three, one]]])
    assert raw[0, 0, 0] == 1


def test_plain_values_have_no_aleatoric_part():
    outputs = float_outputs(np.array([[[1.0, 0]], [[3, 2]]]), "values", TARGETS)
    assert (outputs["aleatoric"].tolist(), outputs["variance"].tolist()) == ([[0, 0]], [[4, 9]])
