"""The stream and bus modules are proved at small parameters, and each proof can fail."""

import pytest
from proofs import LARGER, PROPERTIES, faults

CASES = [
    ("fifo", {"DEPTH": 2}),
    ("fifo", {"DEPTH": 3, "IN_BLOCK": 1}),
    ("fifo", {"DEPTH": 4, "SLACK": 2, "WIDTH": 1}),
    ("fifo", {"DEPTH": 2, "FALLS_THROUGH": 1}),
    ("fifo", {"DEPTH": 2, "DISTANT": 1, "WIDTH": 1}),
    ("valve", {}),
    ("valve", {"GROUP": 1, "PERIOD": 2}),
    ("fork", {}),
    ("slice", {"BACKWARD": 0}),
    ("slice", {"FORWARD": 0}),
    ("slice", {}),
    ("widen", {"RATIO": 2}),
    ("widen", {"RATIO": 3}),
    ("narrow", {"RATIO": 2}),
    ("narrow", {"RATIO": 3}),
    ("receive", {"BEATS": 1}),
    ("receive", {"BEATS": 3, "SIGNED": 0}),
    ("send", {"BEATS": 1, "SCORES": 0}),
    ("send", {"BEATS": 2}),
    ("send", {"BEATS": 1, "ONE_BEAT": 1}),
    ("axi_lite", {}),
]
# The module, an assertion that the bug breaks, and the edit that seeds it.
BUGS = [
    ("fifo", "keeps_the_order", ".step(pop), .index(read_at)", ".step(push), .index(read_at)"),
    ("fifo", "has_its_depth", "count != Bits'(Full - 1)", "count != Bits'(Full - 2)"),
    ("valve", "keeps_the_pace", "COUNT(PERIOD - 1)", "COUNT(PERIOD - 2)"),
    ("fork", "sends_only_what_is_due", "in_valid && !second_done", "in_valid"),
    ("fork", "sends_the_word_in_time", "&& !first_done", "&& !first_done && first_ready"),
    ("slice", "keeps_the_order", "kept     <= data", "kept     <= in_data"),
    ("slice", "sends_only_what_is_due", "<= rst_n && (valid", "<= (valid"),
    ("widen", "keeps_the_order", "if (take) parts", "if (in_ready) parts"),
    ("narrow", "holds_a_stalled_word", "else if (out_ready) parts", "else parts"),
    ("receive", "keeps_the_order", "filling || !in_last}", "!in_last}"),
    ("receive", "takes_the_word_in_time", "dropping || (room", "!dropping && (room"),
    ("send", "marks_the_last_beat", "out_last <= at_status", "out_last <= !at_status"),
    ("send", "sets_the_reject_flag", "is_unsure || out_of_range", "is_unsure"),
    ("axi_lite", "holds_a_stalled_word", "if (fetching) RDATA", "RDATA"),
    ("axi_lite", "writes_at_both_handshakes", "AWVALID && WVALID &&", "AWVALID &&"),
    ("axi_lite", "takes_the_word_in_time", "!starts_write && ARVALID", "!AWVALID && ARVALID"),
]


@pytest.mark.parametrize(("module", "parameters"), CASES, ids=str)
def test_the_module_is_proved(module, parameters):
    assert faults(module, parameters) == []


@pytest.mark.parametrize(("module", "assertion", "old", "new"), BUGS)
def test_a_seeded_bug_breaks_the_proof(module, assertion, old, new):
    found = faults(module, {}, {f"tde_{module}.sv": (old, new)})
    assert assertion in [fault.rpartition(".")[2] for fault in found]


def test_a_seeded_bug_breaks_the_proof_of_a_result_in_one_beat():
    bug = {"tde_send.sv": ("(out_ready && bad_valid)", "out_ready")}
    assert "u_beats.keeps_the_order" in faults("send", {"BEATS": 1, "ONE_BEAT": 1}, bug)


def test_a_proof_under_which_no_word_moves_is_refused():
    found = faults("fork", {}, {"any_source.sv": ("offers = $anyseq", "offers = 1'b0")})
    assert len(found) == 3 and all(fault.startswith("never ") for fault in found)


def test_every_proof_is_run_and_has_a_bug():
    proofs = {path.stem.removeprefix("prove_") for path in PROPERTIES.glob("prove_*.sv")}
    for listed in (CASES, BUGS, LARGER):
        assert {case[0] for case in listed} == proofs
