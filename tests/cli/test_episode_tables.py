"""The CSV files of actions that an episode reads and writes."""

import csv

import numpy as np
import pytest
from support import lines_of
from tiny_policies import EXECUTED, expected_actions, film, policy, recipe


@pytest.fixture(scope="module")
def engine(make_engine):
    return make_engine(policy, "--backend", "cpu", recipe=recipe())


@pytest.fixture
def replay(assay, engine, tmp_path):
    def run(content, *flags, status=0):
        (tmp_path / "executed.csv").write_bytes(content)
        flags = ("--actions", "executed.csv", "--json", *flags)
        return assay("run", engine, film(tmp_path / "frames"), *flags, cwd=tmp_path, status=status)

    return run


def table(header="shoulder,elbow\n", row="{0},{1}\n"):
    return header + "".join(row.format(*action) for action in EXECUTED)


SAVED = {
    "no header": table("").encode(),
    "byte-order mark and CRLF": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs in UTF-16": table().replace(",", "\t").encode("utf-16"),
    "semicolons": table().replace(",", ";").encode(),
    "decimal commas": table().replace(",", ";").replace(".", ",").encode(),
    "quotes and spaces": table('"shoulder","elbow"\n', '"{0}", {1} \n').encode(),
    "other order and columns": table("note,elbow,shoulder\n", '"so, far",{1},{0}\n').encode(),
    "a semicolon in a note": table("shoulder,elbow,note\n", "{0},{1},slipped; retried\n").encode(),
    "header in capitals": table("Elbow,Shoulder\n", "{1},{0}\n").encode(),
    "numpy.savetxt's header": table("# elbow,shoulder\n", "{1:.18e},{0:.18e}\n").encode(),
    "longer names in the same order": table("shoulder.pos,elbow.pos\n").encode(),
    "longer names in another order": table("elbow.pos,shoulder.pos\n", "{1},{0}\n").encode(),
    "actions among states": table(
        "state.elbow,state.shoulder,action.elbow,action.shoulder\n", "9,9,{1},{0}\n"
    ).encode(),
    "pandas' numbers": table("0,1\n").encode(),
    "pandas' numbers and index": table(",0,1\n", "7,{0},{1}\n").encode(),
    "empty rows": (table() + ",\n,\n\n").encode(),
    "exponents": table(row="{0:+E},{1:E}\n").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_actions_load_as_spreadsheets_save_them(replay, form):
    actions = [line["action"] for line in lines_of(replay(SAVED[form]))]
    np.testing.assert_allclose(actions, expected_actions(EXECUTED), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table().replace("1.125", "#N/A"), "#N/A"),
        (table().replace("1.125", "nan"), "nan"),
        (table().replace("1.125", ""), "executed.csv"),
        (table("", "{0},{1},0\n"), "executed.csv"),
        (table() + "0,0\n", "6 actions"),
        (table("elbow.pos,shoulder_angle\n"), "'shoulder_angle' in column 2"),
        (table("state.elbow,state.shoulder,action_0,action_1\n"), "line 1 has 4 columns"),
        ("0,1\n" + "2,3\n" * 4, "a header or an action"),
        ('"1,125",2\n' * 5, "decimals or thousands"),
        (table("", "{0};{1}\n").replace(".", ",").replace("1,125", "1.125"), "decimals or thousands"),
    ],
    ids=[
        "text",
        "NaN",
        "empty cell",
        "extra column",
        "extra row",
        "order",
        "states",
        "numbered header",
        "thousands comma",
        "thousands point",
    ],
)
def test_a_table_that_does_not_fit_is_refused_before_any_step(replay, text, cause):
    result = replay(text.encode(), status=2)
    assert cause in result.stderr
    assert result.stdout == ""


def test_the_executed_actions_are_never_replaced(replay, tmp_path):
    assert "executed.csv" in replay(table().encode(), "-o", "./executed.csv", status=2).stderr
    assert (tmp_path / "executed.csv").read_text() == table()


@pytest.mark.parametrize("labels", [["=1+1", "@SUM(A1)"], ["+x", "-x"], ['a, "b"', "c;d"]], ids=" ".join)
def test_written_labels_are_no_formulas_and_read_back(assay, gate, model, tmp_path, labels):
    gate.accepts(policy(model), recipe=recipe(labels=labels))
    frames, written = film(tmp_path / "frames"), tmp_path / "out.csv"
    assay("run", gate.engine, frames, "-o", written)
    header, *rows = csv.reader(written.read_text(encoding="utf-8-sig").splitlines())
    assert [cell.removeprefix("'") for cell in header[-2:]] == labels
    assert not any(cell.startswith(tuple("=+-@")) for cell in header)
    np.testing.assert_allclose(np.array(rows, float)[:, -2:], expected_actions(), atol=1e-5)

    lines = lines_of(assay("run", gate.engine, frames, "--actions", written, "--json"))
    assert [line["difference"] for line in lines] == [0] * 5
