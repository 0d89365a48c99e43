import time
from concurrent.futures import ThreadPoolExecutor

from gate.system import disk


def test_a_lock_loses_no_update_and_leaves_no_file(tmp_path):
    path = tmp_path / "repository" / "count"
    disk.write_file(path, ["0"])

    def add_one(_):
        with disk.locked(path):
            count = int(path.read_text())
            time.sleep(0.01)
            disk.write_file(path, [str(count + 1)])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(8)))
    assert path.read_text() == "8"
    assert list(path.parent.iterdir()) == [path]
