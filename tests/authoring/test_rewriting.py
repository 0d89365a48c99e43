import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from gate.authoring.rewriting import plan_rewrite
from gate.core.errors import InvalidInput
from gate.suite.editing.edits import SetValue
from gate.system import user_files

EDITS = [SetValue(("a",), 2)]


def write_all(rewrites):
    rewrites = list(rewrites)
    user_files.write_all(rewrites, rewrites[0].path)


def planned(folder, *names):
    for name in names:
        (folder / name).write_text("a: 1\n")
    return [plan_rewrite(folder / name, EDITS) for name in names]


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_encoding_and_the_line_ends_stay(tmp_path, encoding, mark):
    path, text = tmp_path / "a.yaml", mark + "# é😀\r\na: 1"
    path.write_bytes(text.encode(encoding))
    rewrite = plan_rewrite(path, EDITS)
    assert rewrite.diff.endswith("-a: 1\n+a: 2\n")
    write_all([rewrite])
    assert path.read_bytes() == text.replace("1", "2").encode(encoding)


def test_modes_and_links_stay(tmp_path):
    planned(tmp_path, "real.yaml", "hard.yaml")
    (tmp_path / "real.yaml").chmod(0o640)
    (tmp_path / "link.yaml").symlink_to("real.yaml")
    (tmp_path / "twin.yaml").hardlink_to(tmp_path / "hard.yaml")
    write_all(plan_rewrite(tmp_path / name, EDITS) for name in ("link.yaml", "hard.yaml"))
    assert list(texts(tmp_path).values()) == ["a: 2\n"] * 4
    assert (tmp_path / "link.yaml").is_symlink()
    assert (tmp_path / "real.yaml").stat().st_mode & 0o777 == 0o640


def test_nothing_is_written_if_one_file_has_changed(tmp_path):
    rewrites = planned(tmp_path, "a.yaml", "b.yaml")
    (tmp_path / "b.yaml").write_text("a: 3\n")
    with pytest.raises(InvalidInput, match="changed since it was read"):
        write_all(rewrites)
    assert texts(tmp_path) == {"a.yaml": "a: 1\n", "b.yaml": "a: 3\n"}


def test_a_failure_half_way_puts_the_first_file_back(tmp_path, monkeypatch):
    rewrites, replace = planned(tmp_path, "a.yaml", "b.yaml"), os.replace

    def failing_on_b(source, target):
        if target.name == "b.yaml":
            raise OSError(5, "Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing_on_b)
    with pytest.raises(InvalidInput, match="cannot write"):
        write_all(rewrites)
    assert texts(tmp_path) == {"a.yaml": "a: 1\n", "b.yaml": "a: 1\n"}


def test_of_several_who_create_one_file_only_the_first_does(tmp_path):
    def creates(text):
        try:
            user_files.create(tmp_path / "cases.yaml", [text])
        except InvalidInput:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        [winner] = itertools.compress("abcd", pool.map(creates, "abcd"))
    assert texts(tmp_path) == {"cases.yaml": winner}
