"""What differs on Windows, as far as Linux can imitate it."""

import os
import subprocess
import sys

import edge_rbf


def test_a_pipe_in_a_narrow_code_page_still_takes_every_label(tmp_path):
    rows = "".join(f"{i % 2 * 9 + i % 5},{i % 7},{['dłoń', 'กำมือ'][i % 2]}\n" for i in range(40))
    (tmp_path / "t.csv").write_text("a,b,label\n" + rows, "utf-8")
    for command in ("train t.csv --sensor table -o m.erbf", "predict m.erbf t.csv"):
        done = subprocess.run(
            [sys.executable, "-m", "edge_rbf", *command.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
            check=True,
        )
        assert all(
            label in done.stdout.decode("utf-8") for label in edge_rbf.load(tmp_path / "m.erbf").labels
        )


def test_talking_to_a_board_does_not_need_the_list_of_ports():
    code = "import sys, edge_rbf.runner.flashing, edge_rbf.demo; sys.exit('serial.tools.list_ports' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
