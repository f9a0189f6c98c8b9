import shlex
import subprocess

import pytest

from support.command import skitter
from support.needs import need_program

OFFERS = {
    "cr": ["crawl"],
    "crawl --max-pa": ["--max-pages"],
    "crawl --order ''": ["bfs", "dfs", "best"],
    "crawl --scope = d": ["domain"],
    "crawl --delay ''": [],
    "export du": ["duplicates"],
    "plan --pages 5 --ma": ["--machines", "--max-bandwidth"],
    "status --dep": [],
    "completion ''": ["bash", "zsh", "fish"],
}


def test_bash_offers_commands_flags_and_values():
    script = skitter("completion", "bash").stdout
    for typed in OFFERS:
        place = len(shlex.split(typed))
        script += f'COMP_WORDS=(skitter {typed}); COMP_CWORD={place}; _skitter; echo "${{COMPREPLY[*]}}"\n'
    done = subprocess.run([need_program("bash")], input=script, capture_output=True, text=True)
    assert done.stderr == ""
    assert dict(zip(OFFERS, map(str.split, done.stdout.splitlines()), strict=True)) == OFFERS


@pytest.mark.parametrize(("shell", "entry"), [("zsh", "'*--max-pages=["), ("fish", "-l max-pages -x")])
def test_the_other_shells_get_the_same_flags(shell, entry):
    assert entry in skitter("completion", shell).stdout


def test_another_shell_is_refused():
    assert "bash" in skitter("completion", "csh", code=2).stderr
