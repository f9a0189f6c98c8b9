import os
import pty
import shlex
import subprocess

import pytest

from support.command import skitter
from support.needs import need_program

# What is typed before Tab, and the last word after it.
COMPLETED = {
    "cr": "crawl",
    "crawl --max-pa": "--max-pages",
    "crawl https://a.example/ https://b.example/ --max-pa": "--max-pages",
    "crawl --order d": "dfs",
    "crawl --scope=d": "--scope=domain",
    "crawl --scope=host --order d": "dfs",
    "crawl -q -i see": "seeds.txt",
    "crawl --delay see": "see",
    "crawl --listen see": "see",
    "copy a.skitter see": "seeds.txt",
    "explain --js": "--json",
    "export du": "duplicates",
    "plan --pages 5 --mac": "--machines",
    "status --dep": "--dep",
    "completion f": "fish",
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "seeds.txt").touch()
    return tmp_path


def typed_into(shell, setup, folder):
    """Each line's last word after Tab, in an interactive shell where `skitter` only notes its arguments."""
    (folder / "script").write_text(skitter("completion", shell[0]).stdout)
    keys = [setup, """skitter() { printf '%s\\n' "${@: -1}" >> completed; }"""]
    keys += [f"skitter {typed}\t" for typed in COMPLETED]
    terminal, device = pty.openpty()
    streams = {"stdin": device, "stdout": device, "stderr": device}
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm"}
    command = [need_program(shell[0]), *shell[1:]]
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams):
        os.close(device)
        with open(terminal, "r+b", buffering=0) as screen:
            for line in [*keys, "exit"]:
                # The shell turns bracketed paste on when it is ready for a line.
                shown = b""
                while b"\x1b[?2004h" not in shown:
                    shown += screen.read(4096)
                screen.write(f"{line}\n".encode())
    return dict(zip(COMPLETED, (folder / "completed").read_text().split(), strict=True))


def test_bash_completes_commands_flags_values_and_files(folder):
    assert typed_into(["bash", "--norc"], 'eval "$(cat script)"', folder) == COMPLETED


@pytest.mark.parametrize("load", ['eval "$(cat script)"', "source ./script"])
def test_zsh_completes_the_same(folder, load):
    found = typed_into(["zsh", "-f"], f"autoload compinit; compinit -u -D; {load}", folder)
    assert {typed: word.removesuffix("=") for typed, word in found.items()} == COMPLETED


def test_fish_completes_the_same(folder):
    script = skitter("completion", "fish").stdout
    for typed in COMPLETED:
        script += f"echo (complete -C {shlex.quote(f'skitter {typed}')} | cut -f1)[1]\n"
    command = [need_program("fish"), "--no-config"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    done = subprocess.run(command, input=script, capture_output=True, text=True, cwd=folder, env=environment)
    assert done.stderr == ""
    offers = zip(COMPLETED, done.stdout.splitlines(), strict=True)
    assert {typed: offer or typed.split()[-1] for typed, offer in offers} == COMPLETED


def test_another_shell_is_refused():
    assert "bash" in skitter("completion", "csh", code=2).stderr
