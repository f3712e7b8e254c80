"""Long-format tables with several series."""

from trendodds import read_groups


def test_read_groups_returns_error_only_for_invalid_group(write_file):
    groups = read_groups(write_file("id,year,v\n7,1990,1\n8,1990,oops\nNA,1990,5\n7,1991,2\n8,1991,3\n"), "id")
    assert list(groups) == ["7", "8", "NA"]
    assert (groups["7"].value.tolist(), groups["NA"].value.tolist()) == ([1, 2], [5])
    assert groups["8"].code == "malformed_table"
    assert "Line 3 " in str(groups["8"])
    assert "'oops'" in str(groups["8"])


def test_read_groups_preserves_numeric_labels_as_text(write_file):
    labels = ["007", "7", "1.10", "1.1"]
    rows = "".join(f"{label},{year},{year - 1990}.5\n" for label in labels for year in (1990, 1991))
    groups = read_groups(write_file("id,year,v\n" + rows), "id")
    assert list(groups) == labels
    assert all(series.value.tolist() == [0.5, 1.5] for series in groups.values())


def test_read_groups_returns_error_for_empty_label(write_file):
    groups = read_groups(write_file("id,year,v\nA,1990,1\n,1990,5\nA,1991,2\n"), "id")
    assert (groups["A"].value.tolist(), groups["(blank)"].code) == ([1, 2], "malformed_table")


def test_read_groups_applies_baseline_to_each_group(write_file):
    groups = read_groups(write_file("id,year,v\nA,1990,1\nA,1991,3\nB,2000,5\n"), "id", baseline="1990-1991")
    assert (groups["A"].value.tolist(), groups["B"].parameter) == ([-1, 1], "baseline")
