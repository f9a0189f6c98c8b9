from importlib.metadata import version

from skitter._model import editions


def test_the_libraries_versions_are_those_of_their_metadata():
    libraries = (*editions._HTML[1], *editions._DOCUMENTS[1])
    assert list(editions._versions((*libraries, "not-installed"))) == list(map(version, libraries))


def test_the_first_install_on_the_path_counts_in_either_layout(tmp_path, monkeypatch):
    for folder, file in (("Python_Bidi-9.1.dist-info", "METADATA"), ("tinytag.egg-info", "PKG-INFO")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / file).write_text("Version: 9.1\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert list(editions._versions(("python-bidi", "tinytag"))) == ["9.1", "9.1"]
