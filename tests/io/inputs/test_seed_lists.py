import subprocess
import sys

import pytest

from skitter._io.inputs.seed_lists import read_seeds

A, B = "https://a.example/x", "https://b.example/y"


@pytest.fixture
def seeds(tmp_path):
    def read(text):
        (tmp_path / "seeds").write_text(text)
        return list(read_seeds(str(tmp_path / "seeds")))

    return read


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", ", " | ", "   "])
@pytest.mark.parametrize("title", ["", "Our partners\n\n", "Exported from https://tool.example/ today\n"])
@pytest.mark.parametrize(
    "rows",
    [
        [["name", "URL"], ["Ann", A], ["Bo", B]],
        [["Address", "Status"], [A, "200"], [B, "404"]],
        [["Wer", "Wo"], ["Ann", A], ["Bo", B]],
        [["1", A, "x"], ["2", B, "y"]],
        [["referrer", "url"], [B, A], [A, B]],
    ],
)
def test_the_url_column_is_found(seeds, rows, title, separator):
    text = title + "".join(separator.join(row) + "\n" for row in rows)
    assert [seed.text for seed in seeds(text)] == [A, B]


@pytest.mark.parametrize(
    "text",
    [
        f"# mine\n\n  {A}\u200b \n\xa0“{B}”  # the second\n",
        f"url\n'{A}'\n<{B}>",
        f"Partners\nWebsite\n{A}\n{B}",
        f'"{A}",\n"{B}",\n',
        f"{A};\n{B};\n",
        f"{A} {B}\n",
        f"{A}, {B}\n",
        f"{A}, {B},",
        f"sep=~\nname~url\nAnn~{A}\nBo~{B}\n",
        f"sep=;\n{A};1\n{B};2\n",
        f"sep=,\n{A}\n{B}\n",
        f"{A},Home page\n{B},Shop\n",
        f"#,url\n1,{A}\n,\n#,url\n2,{B}\n",
        f'note,url\n"two\nlines, ""quoted""",{A}\nBo,{B}\n',
        f'note,url\n"never closed,{A}\n"Bo",{B}\n',
        f"name,url,n\nAnn,{A},1\nBo, Ltd,{B},2\n",
        f"Site:,https://tool.example/\nname,url\nAnn,{A}\nBo,{B}\n",
        f"| name | url |\n|---|---|\n| Ann | {A} |\n| Bo | {B} |\n",
        f"```\n{A}\n{B}\n```\n",
    ],
)
def test_untidy_files_give_the_same_seeds(seeds, text):
    assert [seed.text for seed in seeds(text)] == [A, B]


@pytest.mark.parametrize(
    "urls",
    [
        ["https://map.example/@1.5,2.5,3z", "https://map.example/@4.5,5.5,6z"],
        ["https://a.example/p.html;jsessionid=1", "https://a.example/;jsessionid=2"],
        ["https://a.example/?to=x,https://b.example/", "https://a.example/?f=a|b"],
        ["https://a.example/wiki/Paris,_Texas", "https://a.example/wiki/Rome,_Ohio"],
        ["https://a.example/annual report.pdf", "https://a.example/#top"],
        ["a.example", "localhost:8000", "127.0.0.1/x,y", "[::1]:80", "bücher.example"],
        ["not a url", "htp:/typo", A, "ftp://c.example/", "see page 2, below"],
        [A, "https://a.example/wiki/Rome, Ohio", B],
        ["not a url", "see https://a.example/ too", A],
        ["https://user:pa,ss@a.example/"],
    ],
)
def test_a_plain_list_stays_whole(seeds, urls):
    assert seeds("\n".join(urls)) == list(enumerate(urls, 1))


def test_bare_hosts_in_a_table(seeds):
    assert seeds("1,a.example\n2,b.example\n") == [(1, "a.example"), (2, "b.example")]
    assert seeds("mail;site\nann@c.example;a.example\n") == [(2, "a.example")]
    assert seeds("a.example,10\nb.example,20\n") == [(1, "a.example"), (2, "b.example")]


SITES = ["https://a.example", "https://b.example", "https://c.example"]


@pytest.mark.parametrize("separator", ",;|，；")
@pytest.mark.parametrize("heading", ["", "url\n", "# Towns, by state\n"])
@pytest.mark.parametrize(
    "path",
    ["/wiki/Paris,_Texas", "/@48.85,2.35,12z", "/story,12345", "/w_300,h_200/a.jpg", "/?f=a.html,b.html"],
)
def test_a_line_that_is_one_url_is_that_url_on_any_number_of_sites(seeds, path, heading, separator):
    urls = [site + path.replace(",", separator) for site in SITES]
    assert [seed.text for seed in seeds(heading + "\n".join(urls))] == urls


def test_file_names_with_a_space_stay_whole_on_several_sites(seeds):
    urls = [f"{site}/annual report.pdf" for site in SITES]
    assert [seed.text for seed in seeds("\n".join(urls))] == urls


@pytest.mark.parametrize(
    ("heading", "path", "rest"),
    [
        ("", "/x", ",200"),
        ("", "/x", ";news;2024-05-01"),
        ("", "/x", ",Home page"),
        ("", "/x", "\tnews"),
        ("", "/x", " news"),
        ("", "/", ",news"),
        ("", "/x.html", "|7"),
        ("", "", ",news"),
        ("url,topic\n", "/x", ",news"),
        ("sep=,\n", "/x", ",news"),
    ],
)
def test_a_table_that_starts_with_its_urls_is_still_a_table(seeds, heading, path, rest):
    urls = [site + path for site in SITES]
    assert [seed.text for seed in seeds(heading + "".join(f"{url}{rest}\n" for url in urls))] == urls


def test_bad_rows_come_with_their_line_numbers(seeds):
    text = f'name,url\n"A\nnn",{A}\nBo,\nCy,htp:/typo\nDi,{B},z\n'
    assert seeds(text) == [(2, A), (4, ""), (5, "htp:/typo"), (6, B + ",z")]


def test_a_table_with_no_rows_has_no_seeds(seeds):
    assert seeds("name,url\n") == []


@pytest.mark.parametrize(("heading", "prefix"), [("", ""), ("name,url\n", "Ann,")])
def test_lines_from_a_slow_pipe_come_as_they_arrive(heading, prefix):
    code = "from skitter._io.inputs.seed_lists import *\nfor seed in read_seeds('-'): print(seed.text)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code], text=True, bufsize=1, **pipes) as child:
        child.stdin.write(heading)
        for url in (A, B):
            child.stdin.write(f"{prefix}{url}\n")
            assert child.stdout.readline() == url + "\n"
