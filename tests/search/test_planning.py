"""What is tried next, and how it is cut to the budget."""

import pytest

from automl_elm.search.budget import Budget
from automl_elm.search.space.definition import FAMILIES
from automl_elm.search.space.proposer import Proposer, Result
from tests.search.problems import DEFAULT, context_of, first_spec, problem_of


def proposed(n_trials, seed=0, loss_of=lambda spec: 1.0):
    proposer, tickets, results = Proposer(DEFAULT, problem_of(2), seed), [], []
    for index in range(n_trials):
        tickets.append(next(proposer.proposals(index, tickets, results)))
        results.append(Result(tickets[-1].spec, loss_of(tickets[-1].spec), False))
    return [ticket.spec for ticket in tickets]


def test_every_family_is_among_the_first_trials():
    assert {spec["family"] for spec in proposed(5)} == set(FAMILIES)


def test_the_seed_decides_the_trials():
    assert proposed(36) == proposed(36) != proposed(36, seed=1)


def test_later_trials_go_to_the_model_that_does_well():
    late = proposed(45, loss_of=lambda spec: 1.0 if spec.name == "rbf" else 2.0)[25:]
    assert sum(spec.name == "rbf" for spec in late) >= 15


@pytest.mark.parametrize("name", ["elm", "learned-kernel", "grown", "logistic-kernel"])
def test_a_trial_is_cut_to_its_time_and_memory(name):
    context = context_of(problem_of(3, n=200_000))
    problem, plan, budget = context.problem, context.plan, Budget(10, None, 1, 50e6, 1)
    cost = budget.cut_trial(first_spec(name, problem), problem, plan, 0.5).trial_cost(problem, plan)
    assert cost.seconds <= 0.5
    assert cost.bytes <= 50e6
