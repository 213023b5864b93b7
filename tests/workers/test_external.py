import json
import shutil

import numpy as np
import pytest

import segbench
from segbench import InputError
from segbench.errors import InvalidPredictionError
from segbench.workers.external import load_program
from tests.runner.toys import boxes

pytestmark = pytest.mark.skipif(
    not (shutil.which("perl") and shutil.which("awk")), reason="needs Perl and awk"
)

BOX = np.pad(np.ones((2, 3), np.float32), 2)
CONSTANT_FLOW = r"""
my ($reference, $output, $dx) = @ARGV;
sleep 60 if $dx < 0;
open my $in, "<:raw", $reference or die;
<$in>;
my ($width, $height) = split " ", <$in>;
open my $out, ">:raw", $output or die;
print $out "PIEH", pack("l<l<", $width, $height), pack("f<f<", $dx, 0) x ($width * $height);
"""


def program(folder, task, command, rest=""):
    file = folder / "my_tool.toml"
    file.write_text(f'task = "{task}"\ncommand = {json.dumps(command)}\n{rest}')
    return file


def test_perl_is_run_cached_and_timed_out(tmp_path):
    @segbench.dataset("matching")
    def still():
        yield {"reference": BOX, "target": BOX, "truth": np.zeros((*BOX.shape, 2))}

    script = tmp_path / "flow $x.pl"
    script.write_text(CONSTANT_FLOW)
    command = ["perl", script.name, "{reference}", "{output}", "{dx}"]
    file = program(tmp_path, "matching", command, 'input_format = "pnm"\n[parameters]\ndx = 1.5')

    def run(settings="", timeout=60):
        options = {"out": tmp_path / "out", "jobs": 1, "report": False, "progress": False}
        return segbench.run(still, f"{file}{settings}", timeout=timeout, **options)

    assert run(":dx=3").scores[["method", "epe"]].to_numpy().tolist() == [["my-tool:dx=3", 3]]
    assert run(":dx=3").reused == 1
    script.write_text(CONSTANT_FLOW.replace("$dx, 0", "$dx, 4"))
    assert run(":dx=3").scores["epe"].item() == 5
    assert run(":dx=-1", timeout=0.5).scores["status"].item() == "timeout"


def test_the_scripts_in_its_folder_count_and_its_log_does_not(run, write, tmp_path):
    write("tool/main.sh", '. lib/part.sh; date +%N >> "$3"; cp "$1" "$2"')
    write("tool/level.txt", "1")
    file = program(tmp_path / "tool", "segmentation", ["sh", "main.sh", "{mask}", "{output}", "history.txt"])
    computed = []
    for name, text in [
        ("lib/part.sh", "cat 'level.txt'"),
        ("notes.md", "."),
        ("lib/part.sh", ": 'level.txt'"),
        ("level.txt", "2"),
    ]:
        write(f"tool/{name}", text)
        computed.append(run(boxes(2), file).computed)
    assert computed == [2, 0, 2, 2]


def test_a_further_script_and_another_executable_on_the_path_count(run_here, write, tmp_path, monkeypatch):
    write("tool/a.sh", "")
    file = program(tmp_path / "tool", "segmentation", ["my-copy", "{mask}", "{output}"])
    computed = []
    for build, added in [(1, "a.sh"), (1, "Made.class"), (2, "a.sh"), (2, "b.sh")]:
        write(f"v{build}/my-copy", f'#!/bin/sh\ncp "$1" "$2" # {build}').chmod(0o700)
        monkeypatch.setenv("PATH", str(tmp_path / f"v{build}"), prepend=":")
        write(f"tool/{added}", "")
        computed.append(run_here(boxes(1), file).computed)
    assert computed == [1, 0, 1, 1]


def test_awk_labels_a_batch(tmp_path):
    brightness = (
        'BEGIN { print "case,label" > out } NR > 1 { print NR - 2 "," ($1 > 0.5 ? "on" : "off") > out }'
    )
    method = load_program(
        program(tmp_path, "recognition", ["awk", "-v", "out={output}", brightness, "{test_images}"])
    )
    images = np.array([0, 1, 1], np.float32).reshape(3, 1, 1)
    assert list(method(images, np.array(["off", "on", "on"]))(images)) == ["off", "on", "on"]


def test_values_stay_single_arguments(tmp_path):
    script = 'open my $f, ">", "seen"; print $f join "|", @ARGV[2, 3]; rename $ARGV[0], $ARGV[1]'
    command = ["perl", "-e", script, "{mask}", "{output}", "{word}", "{{word}}"]
    method = load_program(program(tmp_path, "segmentation", command, '[parameters]\nword = ""'))
    picture = np.dstack([BOX] * 3)
    predict = method(picture, BOX > 0, word="a b; $HOME {output}")
    assert all(np.array_equal(predict(picture), BOX) for _ in range(2))
    assert (tmp_path / "seen").read_text() == "a b; $HOME {output}|{word}"


@pytest.mark.parametrize(
    ("script", "kind", "cause"),
    [
        ('print STDERR "no licence"; exit 3', InputError, "status 3: no licence"),
        ("1", InputError, "wrote nothing"),
        ('open my $f, ">", $ARGV[0]; print $f "text"', InvalidPredictionError, r"^output\.flo: not a \.flo"),
    ],
)
def test_failures(tmp_path, script, kind, cause):
    with pytest.raises(kind, match=cause):
        load_program(program(tmp_path, "matching", ["perl", "-e", script, "{output}"]))(BOX)(BOX)


@pytest.mark.parametrize(
    ("command", "rest", "cause"),
    [
        ("perl x {output}", "", "list of texts"),
        (["perl", "{refrence}", "{output}"], "", "Did you mean 'reference'"),
        (["perl"], "", "never uses {output}"),
        (["perl", "{output}"], "[parameters]\nk = 1", "never uses {k}"),
        (["perl", "{output}"], 'output_format = "mat"', "flo, npy, png"),
        (["perl", "{output}"], "comand = 1", "Did you mean 'command'"),
        (["./absent", "{output}"], "", "neither on the PATH"),
    ],
)
def test_mistakes_in_the_file(tmp_path, command, rest, cause):
    with pytest.raises(InputError, match=rf"my_tool\.toml: .*{cause}"):
        load_program(program(tmp_path, "matching", command, rest))
