"""Pages behind a sign-in form, without and with --login."""

import os
from pathlib import Path
from urllib.parse import parse_qs, quote

import pytest

import skitter
from support import command
from support.command import fates, rows, start
from support.crawls import QUICK, STATE, crawl
from support.needs import need_program
from support.templates import LINKS, in_template
from support.web import Reply, html, redirect

PASSWORD = "s3cr&t pass=é "
FORM = """<!DOCTYPE html><html><meta charset=utf-8><title>Members</title>
<form action="/search"><input name="q"></form>
<form action="/register" method="post"><input name="email"><input name="nick"><input name="new"></form>
<form method="post"><input type="hidden" name="token" value="{token}"><input name="user">
<input type="password" name="password"><input type="checkbox" name="remember"><input name="off" disabled>
<button name="go" value="in">Enter</button><button name="forgot">Forgot</button></form></html>"""


class Members:
    """A site of so many `articles`. A session lasts for `lasts` pages."""

    def __init__(self, web, form="/gate", lasts=1000, returns=False, in_place=False, articles=20):
        self.web, self.sessions, self.lasts, self.is_open = web, {}, lasts, False
        self.urls = web.tree(articles + 1, fanout=articles)
        self.flags = "--delay", 0, "--login", web.origin + form, "--login-field", "user=ada", "-o", "p.jsonl"
        self._form, self._returns, self._in_place = form, returns, in_place
        for path, handler in list(web.handlers.items()):
            web.handlers[path] = self._guarded(handler)
        web.fallback = self._other
        web.file("/robots.txt", "User-agent: *\nDisallow: /login", "text/plain")

    @property
    def posts(self):
        return [seen for seen in self.web.log if seen.method == "POST"]

    def crawl(self, *flags, password=PASSWORD, code=0):
        words = "crawl", self.web.url, *self.flags, "--login-field", f"password={password}", *flags
        return command.skitter(*words, code=code)

    def _guarded(self, handler):
        def answer(seen):
            session = (seen.headers["Cookie"] or "").partition("session=")[2][:16]
            if self.is_open or self.sessions.get(session, 0) > 0:
                self.sessions[session] = self.sessions.get(session, 0) - 1
                return handler(seen)
            if self._in_place:
                return Reply(200, {}, FORM.format(token=""))
            return redirect(self._form + (f"?next={quote(seen.path, '')}" if self._returns else ""))

        return answer

    def _other(self, seen):
        if seen.path == "/welcome":
            return Reply(200, {}, html("Welcome"))
        if seen.path.partition("?")[0] != self._form:
            return Reply(404)
        sent, token = parse_qs(seen.body.decode()), os.urandom(8).hex()
        known = (seen.headers["Cookie"] or "").partition("token=")[2][:16]
        if sent == {"token": [known], "user": ["ada"], "password": [PASSWORD], "go": ["in"]}:
            self.sessions[token] = self.lasts
            return redirect("/welcome", Set_Cookie=f"session={token}; Path=/")
        return Reply(200, {"Set-Cookie": f"token={token}; Path=/"}, FORM.format(token=token))


def written():
    return sorted(row["url"] for row in rows("p.jsonl"))


@pytest.mark.parametrize("returns", [False, True])
@pytest.mark.parametrize("form", ["/gate", "/anmelden", "/login"])
@pytest.mark.parametrize("is_linked", [False, True])
def test_pages_that_lead_to_a_form_need_a_login(web, form, returns, is_linked):
    site = Members(web, form, returns=returns)
    web.page("/", [form] * is_linked + ["/p1", "/p2", "/p3"])
    flags = "crawl", web.url, "--delay", 0, "--state", STATE, "-o", "p.jsonl"
    assert "--login" in command.skitter(*flags, code=4).stderr
    assert [fates(STATE)[f"{web.url}p{n}"]["reason"] for n in (1, 2, 3)] == ["login_required"] * 3
    assert set(written()) <= {web.url, *[web.origin + form] * is_linked}
    site.crawl("--state", STATE)
    assert {f"{web.url}p{n}" for n in (1, 2, 3)} <= set(written())


def test_a_form_on_another_host_and_leaving_such_urls_out(web, new_web):
    other = new_web("127.0.0.2")
    web.page("/", ["/account"])
    web.replies("/account", redirect(other.origin + "/oauth2/authorize?client_id=1"))
    flags = "crawl", web.url, "--delay", 0, "--state", STATE
    command.skitter(*flags, code=4)
    assert fates(STATE)[web.url + "account"]["reason"] == "login_required"
    command.skitter(*flags, "--exclude", "account")


def test_other_redirects_and_forms_are_pages(web):
    prose = "All about signing in, at length. " * 60
    web.page("/", ["/signin", "/old", "/help", "/forum", "/docs"])
    web.replies("/signin", redirect("/login"))
    web.replies("/login", Reply(200, {}, FORM.format(token="")))
    web.replies("/old", redirect("/help/how-to-log-in"))
    web.replies("/help", redirect("/api/login"))
    web.replies("/forum", redirect("/board"))
    web.replies("/docs", redirect("/docs/"))
    for path in ("/help/how-to-log-in", "/api/login", "/docs/"):
        web.page(path)
    web.page("/board", text=f'{prose}<form><input type="password" name="p"></form>')
    done = crawl(web.url)
    assert done.summary.complete and not done.summary.reasons and len(done.pages) == 6


@pytest.mark.parametrize("options", [{}, {"returns": True}, {"form": "/login"}, {"in_place": True}], ids=str)
def test_nothing_is_gone_when_the_session_has_expired(web, state, options):
    site = Members(web, **options)
    site.is_open = True
    skitter.crawl(web.url, **QUICK | {"state": state}).run()
    site.is_open = False
    done = command.skitter("refresh", "--state", state, code=4)
    assert rows(done) == [] and "--login" in done.stderr
    site.is_open = True
    assert rows(command.skitter("refresh", "--state", state)) == []
    with skitter.open(state) as stored:
        assert {page.url for page in stored.pages()} == site.urls


def test_it_signs_in_once_and_keeps_the_password_to_itself(web):
    site = Members(web, "/login")
    done = site.crawl("-v", "--state", STATE)
    assert written() == sorted(site.urls) and len(site.posts) == 1
    assert web.paths[:2] == ["/login", "/login"]
    assert "s3cr" not in done.stderr + Path("p.jsonl").read_text() and b"s3cr" not in Path(STATE).read_bytes()


@pytest.mark.parametrize("options", [{}, {"returns": True}, {"in_place": True}], ids=str)
def test_it_signs_in_again_when_the_session_ends(web, options):
    site = Members(web, lasts=6, **options)
    site.crawl("--host-concurrency", 4)
    assert written() == sorted(site.urls) and len(site.posts) == 4


def test_a_session_that_never_works_is_not_asked_for_again(web):
    site = Members(web, lasts=0)
    site.crawl(code=1)
    assert len(site.posts) == 1


def test_one_page_that_is_closed_to_this_user(web):
    site = Members(web)
    web.replies("/p7", redirect("/gate"))
    site.crawl("--state", STATE, code=4)
    assert written() == sorted(site.urls - {web.url + "p7"}) and len(site.posts) == 3
    assert fates(STATE)[web.url + "p7"]["reason"] == "login_required"


def test_another_form_with_a_password_is_a_page(web):
    site = Members(web)
    web.page("/p7", text='<form method="post"><input type="password" name="post_password"></form>')
    site.crawl()
    assert written() == sorted(site.urls) and len(site.posts) == 1


def test_rendered_pages_get_the_session(web):
    need_program("chromium")
    site = Members(web, lasts=5, articles=8)
    site.crawl("--render", "always", "--tabs", 2)
    assert written() == sorted(site.urls) and len(site.posts) >= 2


def test_a_wrong_password_is_one_post(web):
    site = Members(web)
    assert "failed" in site.crawl(password="wrong", code=1).stderr
    assert len(site.posts) == 1 and web.paths == ["/gate", "/gate"]
    site.crawl()
    assert written() == sorted(site.urls)


def test_a_refusal_with_no_form_is_one_post_too(web):
    site = Members(web)
    web.replies("/gate", lambda seen: Reply(200, {}, html("No") if seen.body else FORM.format(token="")))
    site.crawl(code=1)
    assert len(site.posts) == 1


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--login", "{}/gate"], 2, "--login-field"),
        (["--login-field", "user=ada"], 2, "needs --login"),
        (["--login", "ada:s3cr", "--login-field", "a=b"], 2, "pass -u"),
        (["--login", "{}/gate", "--login-field", "s3cr"], 2, "NAME=VALUE"),
        (
            ["--login", "{}/gate", "--login-field", "name=a", "--login-field", "password=s3cr"],
            2,
            "user, password",
        ),
        (["--login", "{}/welcome", "--login-field", "password=s3cr"], 1, "no form with a password"),
        (["--login", "{}/nowhere", "--login-field", "password=s3cr"], 1, "answers 404"),
    ],
)
def test_a_slip_is_refused_before_any_post(web, flags, code, message):
    site = Members(web)
    done = command.skitter("crawl", web.url, "--delay", 0, *(f.format(web.origin) for f in flags), code=code)
    assert message in done.stderr and "s3cr" not in done.stderr and not site.posts


def test_each_worker_signs_in_for_itself(web, postgres):
    site = Members(web)
    flags = *site.flags[:-2], "--login-field", f"password={PASSWORD}", "--state", postgres.new_database()
    workers = [start("crawl", web.url, *flags, "-o", f"{number}.jsonl") for number in range(2)]
    assert [(worker.communicate(), worker.returncode)[1] for worker in workers] == [0, 0]
    assert sorted(row["url"] for row in rows("0.jsonl")) == sorted(site.urls)
    assert 1 <= len(site.posts) <= 2


PASSWORD_BOX = '<form><input name="user"><input type="password" name="password"></form>'
ARTICLE = "<p>" + "This page has something to say, and takes its time over it. " * 6 + "</p>"


@pytest.mark.parametrize(
    ("target", "body"),
    [
        ("/auth?next={}", '<form><input type="email" name="e"></form>'),
        ("/login", PASSWORD_BOX + ARTICLE * 6),
        ("/my-account/", f"{PASSWORD_BOX * 2}<footer>{ARTICLE * 6}</footer>"),
    ],
    ids=["name first", "long", "two forms"],
)
def test_forms_of_other_shapes_make_nothing_gone(web, target, body):
    web.tree(3)
    crawl(web.url)
    web.handlers = dict.fromkeys(web.handlers, lambda seen: redirect(target.format(seen.path)))
    web.fallback = lambda seen: Reply(404) if "." in seen.path else Reply(200, {}, f"<html>{body}</html>")
    assert rows(command.skitter("refresh", "--state", STATE, code=4)) == []


def test_a_redirect_to_an_article_with_a_form_or_a_telling_name(web):
    web.replies("/", redirect("/en/home"))
    web.page("/en/home", ["/en/old"], text=ARTICLE + PASSWORD_BOX)
    web.replies("/en/old", redirect("/en/saml/", 301))
    web.page("/en/saml/", head="<script>count()</script>")
    assert set(crawl(web.url).pages) == {web.url + "en/home", web.url + "en/saml/"}


@pytest.mark.parametrize(
    "refusal", [redirect("/oops"), Reply(200, {"Set-Cookie": "a=b"}, html("Wrong password"))]
)
def test_a_notice_of_failure_is_one_post_on_a_public_site_too(web, refusal):
    site = Members(web)
    site.is_open = True
    web.page("/oops", text="Passwort falsch")
    web.replies("/gate", lambda seen: refusal if seen.body else Reply(200, {}, FORM.format(token="")))
    site.crawl(code=1)
    assert len(site.posts) == 1


BOX = '<input type="password" name="{}">'.format
MEMBERS_FORMS = {
    "confirm": f"<h1>Confirm your password</h1><form method=post>{BOX('password')}</form>",
    "wordless": f'<form><input type="hidden" name="user" value="ada">{BOX("password")}</form>',
    "change": f"<form>{BOX('password')}{BOX('new')}{BOX('again')}</form>",
    "change old": f"<form>{BOX('old')}{BOX('password')}</form>",
    "new address": f'<form><input name="new_email">{BOX("password")}</form><a href="/logout">Bye</a>',
    "new user": f'<form action="/users"><input name="user">{BOX("password")}</form><a href="/x">Abmelden</a>',
}


@pytest.mark.parametrize("form", MEMBERS_FORMS)
def test_a_form_for_somebody_who_is_signed_in_is_a_page(web, form):
    site = Members(web)
    for path in ("/p7", "/sudo"):
        web.replies(path, Reply(200, {}, f"<html><title>Account</title>{MEMBERS_FORMS[form]}</html>"))
    web.replies("/p8", redirect("/sudo"))
    site.crawl("--state", STATE)
    assert set(written()) == site.urls - {web.url + "p8"} | {web.url + "sudo"} and len(site.posts) == 1


def test_a_sign_in_that_lands_on_a_form_to_change_the_password(web):
    site = Members(web)
    answer = web.fallback
    change = Reply(200, {}, f"<html>{MEMBERS_FORMS['change']}</html>")
    web.fallback = lambda seen: change if seen.path == "/welcome" else answer(seen)
    site.crawl()
    assert written() == sorted(site.urls)


@pytest.mark.parametrize(
    "form",
    [
        f'<form action="/gate">Still there, Ada? {BOX("password")}</form><a href="/logout">Log out</a>',
        f'<form><input name="email">{BOX("new")}{BOX("again")}</form>{PASSWORD_BOX}',
        f'<form><input name="user">{BOX("password")}<input name="captcha_answer"></form>',
    ],
    ids=["lock screen", "beside a form to register", "with one more box"],
)
def test_an_ended_session_may_show_the_form_in_another_shape(web, form):
    site = Members(web)
    web.replies("/p7", Reply(200, {}, f"<html>{form}</html>"), Reply(200, {}, html("Post")))
    site.crawl()
    assert written() == sorted(site.urls) and len(site.posts) == 2


def test_a_redirect_to_another_sign_in_form_still_needs_a_login(web):
    site = Members(web)
    web.replies("/p7", redirect("/staff"))
    web.replies("/staff", Reply(200, {}, f'<html><form><input name="badge">{BOX("pin")}</form></html>'))
    site.crawl("--state", STATE, code=4)
    assert fates(STATE)[web.url + "p7"]["reason"] == "login_required"


OTHER_FORMS = {
    "django": "<form method=post><input type=hidden name=csrf><input name=username><input type=password name=password>",
    "devise": f'<form action="/users/sign_in"><input type="email" name="user[email]">{BOX("user[password]")}</form>',
    "shouting": '<FORM ACTION="j_security_check"><INPUT NAME=j_username><INPUT TYPE=PASSWORD NAME=j_password></FORM>',
    "no form": f'<div><input placeholder="Correo">{BOX("")}<button>Entrar</button></div>',
    "password only": f'<h2>Opening soon</h2><form action="/password">{BOX("password")}</form>',
    "with a pin": f'<form><input name="kunde">{BOX("kennwort")}{BOX("pin")}</form>',
    "web forms": f'<form><input name="c$User">{BOX("c$Pass")}<input name="c$Mail">{BOX("c$P1")}{BOX("c$P2")}</form>',
}


@pytest.mark.parametrize("fields", [None, "url,title"])
def test_the_forms_of_other_frameworks(web, fields):
    bodies = {name: in_template("classes", form) for name, form in OTHER_FORMS.items()}
    bodies["pop-up"] = f'<html><div class="modal">{PASSWORD_BOX}</div></html>'
    hidden = PASSWORD_BOX.replace("<form", '<form action="/login" style="display: none"')
    pages = {
        "listing": f"<html><header>{PASSWORD_BOX}</header><ul>{LINKS}</ul></html>",
        "one long form": f"<html><form><input name=user>{BOX('pass')}{ARTICLE * 4}</form></html>",
        "forum": f"<html><noscript>{ARTICLE}</noscript>{hidden}</html>",
        "shell": f"<html><script>start()</script>{hidden}</html>",
        "register": f'<html><form action="/signup"><input name="email">{BOX("password")}</form></html>',
        "confirm": f"<html><p>Bitte bestätigen Sie Ihr Passwort.</p><form>{BOX('password')}</form></html>",
    }
    names = [*bodies, *pages]
    web.page("/", [f"/from{n}" for n in range(len(names))])
    for n, body in enumerate((bodies | pages).values()):
        web.replies(f"/from{n}", redirect(f"/to{n}x"))
        web.replies(f"/to{n}x", Reply(200, {}, body))
    done = crawl(web.url, fields=fields)
    reasons = {name: done.fates[f"{web.url}from{n}"]["reason"] for n, name in enumerate(names)}
    assert reasons == dict.fromkeys(bodies, "login_required") | dict.fromkeys(pages)


def test_a_form_in_place_of_pages_whose_menu_always_offers_to_sign_out(web):
    site = Members(web)
    form = f'<html><nav><a href="/logout">Log out</a></nav>{PASSWORD_BOX}</html>'
    web.replies("/p7", Reply(200, {}, form), Reply(200, {}, html("Post")))
    site.crawl()
    assert written() == sorted(site.urls) and len(site.posts) == 2


def test_a_login_url_that_carries_a_way_back(web):
    site = Members(web)
    site.flags = [f"{flag}?next=%2Fwelcome" if flag == web.origin + "/gate" else flag for flag in site.flags]
    web.page("/p7", ["/gate"])
    site.crawl()
    assert site.urls <= set(written()) and len(site.posts) == 1


BOXES = f'<input name="user">{BOX("password")}'
TYPED = "user=ada&password=tea"


def sign_in(web, form, answer, fields=("user=ada", "password=tea")):
    """The POSTs of a crawl that got its one page."""
    web.page("/")
    web.replies("/gate", lambda seen: answer if seen.body else Reply(200, {}, f"<html>{form}</html>"))
    assert web.url in crawl(web.url, login=web.url + "gate", login_field=fields).pages
    return [(seen.path, seen.body.decode()) for seen in web.log if seen.method == "POST"]


@pytest.mark.parametrize(
    ("form", "sent"),
    [
        (f"<table><form><input type=hidden name=t value=1><tr><td>{BOXES}</form></table>", f"t=1&{TYPED}"),
        (f"<table><tr><td><form>{BOXES}</form><td><input name=q value=1></table>", TYPED),
        (f"<form>{BOXES}<input type=image name=go></form>", f"go.x=0&go.y=0&{TYPED}"),
        (f"<form action=/register>{BOXES}</form><form>{BOXES}</form>", TYPED),
        (f"<form>{BOX('decoy')}{BOXES}</form>", f"decoy=&{TYPED}"),
        (f"<form><button name=find></button>{BOXES}<button name=in></button></form>", f"in=&{TYPED}"),
    ],
    ids=["between rows", "in a cell", "image", "beside registering", "decoy", "after a search button"],
)
def test_what_is_sent_from_forms_of_other_shapes(web, form, sent):
    assert sign_in(web, form, redirect("/")) == [("/gate", sent)]


def test_a_button_that_is_named_is_the_one_pressed(web):
    form = f"<form>{BOXES}<button name=cancel></button><button name=in></button></form>"
    posts = sign_in(web, form, redirect("/"), ["user=ada", "password=tea", "in=1"])
    assert posts == [("/gate", f"{TYPED}&in=1")]


def test_a_forgotten_name_is_not_posted(web):
    with pytest.raises(skitter.UsageError, match="needs user"):
        sign_in(web, PASSWORD_BOX, redirect("/"), ["password=tea"])
    assert web.paths == ["/gate"]
    assert sign_in(web, PASSWORD_BOX, redirect("/"), ["user=", "password=tea"]) == [
        ("/gate", "user=&password=tea")
    ]


@pytest.mark.parametrize(
    "body",
    [
        html("Dashboard", text="Welcome, Ada. You have 2 failed builds."),
        html("Home", ["/logout"], "Last failed login: never."),
        '{"user": "ada", "invalid": false, "failure": null}',
    ],
    ids=["dashboard", "last login", "json"],
)
def test_a_welcome_that_speaks_of_failure_is_no_refusal(web, body):
    assert len(sign_in(web, PASSWORD_BOX, Reply(200, {"Set-Cookie": "a=b"}, body))) == 1


@pytest.mark.parametrize(
    "body", ['{"invalid": true}', html("Sorry", text="That name and password are incorrect.")]
)
def test_a_refusal_in_json_or_in_a_sentence(web, body):
    with pytest.raises(skitter.SkitterError, match="notice of failure"):
        sign_in(web, PASSWORD_BOX, Reply(200, {"Set-Cookie": "a=b"}, body))
