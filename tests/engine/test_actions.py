"""Links that sign out, buy or delete are never requested, and pages about those things are."""

import sqlite3
from contextlib import closing

import pytest

from skitter._extract.parser import Parser
from skitter._model.packing import compress, pack
from skitter._model.records import Job, LinkSet
from skitter._policy.actions import action_in, may_name_action
from skitter._settings.settings import Settings
from support.command import fates, skitter
from support.crawls import STATE, catch_all, crawl
from support.needs import need_site, pages_of
from support.web import html

ACTIONS = """/logout /accounts/logout/ /users/sign_out /Account/LogOff /logout.php /logout.html /api/auth/signout
    /wp-login.php?action=logout&_wpnonce=1 /blog/wp-login.php?action=logout /?logout /ucp.php?mode=logout&sid=1
    /index.php?title=Special:UserLogout&returnto=A /wiki/Special:UserLogout /index.php?route=account/logout
    /de/abmelden /d%C3%A9connexion /cerrar-sesion /%E9%80%80%E5%87%BA /logout;jsessionid=1 /j_spring_security_logout
    /?q=user/logout /shop/?add-to-cart=12 /cart/add/12 /cart/add?id=1 /cart.php?action=add&id=1 /add_to_cart/3
    /checkout/cart/add/uenc/a/product/1/ /posts/3/delete /delete/3 /delete.php?id=3 /cart/?remove_item=ab12
    /post.php?post=1&action=delete /account/delete /session/destroy /blog/logout /blog/abmelden/
    /blog/admin/logout /help/logout /hc/en-us/signout /docs/logout.php /docs/api/logout?csrf=a1 /?mylogout=
    /logout/Zx81KqPw03nTTs /index.php?dispatch=auth.logout /?logintype=logout /secure/Logout!default.jspa
    /articles/3/delete /blog/comments/delete/5 /help/tickets/3/delete /posts/first-post/delete /photo_delete.php?id=4
    /blog/cart/add/12 /panier/ajouter/3 /cart/clear /?action=ADD2BASKET&id=3 /?action=buy_now&products_id=3
    /post.php?action=trash&post=3 /admin/articles/first-post/delete /admin/docs/file/3/delete/ /plugins/3/delete
    /support/logout /support/account/logout /help-center/logout /auth/logout/google /logout/confirm /logout.json
    /wiki/Spezial:Abmelden /?auth=logout /?do=signoff /posts/3?_method=DELETE /?action=deleteInvoice&id=3
    /?action=delete_all /delete_task/3 /users/3/logout"""
PAGES = """/ /about /help/how-to-log-out /logout-best-practices /docs/api/logout /docs/auth/logout.html /wiki/Logout
    /tag/logout/ /search?q=logout /?s=delete /index.php?title=Logout /login?next=/logout /?loggedout=true
    /sql-delete.html /cpp/language/delete /2024/05/delete/ /15/delete /rest/v2/delete /a/b/Logout.html /cart
    /?action=view&id=3 /logout/overview /blog/add-to-cart /list?del=2024-01-01x /js/logout.js /?logout=0 /offers
    /help/log-out /hilfe/abmelden /help/account/logout /docs/logout /blog/logout.html /blog/tag/logout /packages/logout
    /blog/2024/logout/ /blog/2024/delete /docs/sql/15/delete /docs/cart/add /help/delete-account/123 /t/logout/123
    /word/delete?lang=en /delete-account?utm_source=footer /flats?action=buy&city=3 /api?method=delete
    /mail?action=trash /airports/DEL?date=1 /features/add-to-cart /plugins/logout /docs/admin/logout
    /support/sign-out /support/account/sign-out /knowledge-base/log-out /pomoc/wyloguj /handbuch/abmelden
    /define/logout
    /questions/3/logout /?action=deleted_scenes&id=3 /?action=trash_pickup&zone=3 /?auth=1 /wiki/Help:Logout
    /auth/logout/best-practices /posts/3?_method=GET"""
LABELLED = [
    "<a href=/x>Log out</a>",
    "<a href=/x>\n <i class=icon>logout</i> <b>Sign&nbsp;Out</b> (ada) →</a>",
    "<a href=/x rel=nofollow>Se d&eacute;connecter</a><a href=/x>Bye</a>",
    "<a href=/x>ВЫЙТИ</a><a href=/x>ログアウト</a>",
    "<a href=/x aria-label='Abmelden'><svg></svg></a>",
    "<a href=/x title='Cerrar sesión'>⏻</a>",
    "<a href=/x><img src=door.png alt='Sign out'></a>",
    "<a href=/x data-method=delete>Bye</a>",
    "<a href=/x>Add to basket</a>",
    "<a href=/x>Delete this comment</a>",
    "<a href=/x>Log out ada@example.org</a>",
    "<a href=/x>Sign out from all devices</a>",
    "<a href=/x>Not you? Log out</a>",
    "<a href=/x>Supprimer ce commentaire</a>",
    "<a href=/x>Remove Blue Mug from cart</a>",
    "<a href=/x>Güvenli Çıkış</a>",
    "<a href=/x>退出登陆</a>",
    "<a href=/x>Añadir al carro</a>",
    "<a href=/x>De\u0301connexion</a>",
    "<a href=/x>Delete “Buy milk”</a>",
    "<map><area href=/x alt=Logout></map>",
    "<button onclick=\"location.href='/x'\">Log out</button>",
]


def test_a_url_says_what_it_does():
    assert [path for path in ACTIONS.split() if not action_in("https://example.com" + path)] == []
    assert [path for path in PAGES.split() if action_in("https://example.com" + path)] == []


def test_a_help_centre_on_its_own_host_has_articles_and_a_sign_out():
    assert not action_in("https://help.example.com/account/sign-out")
    assert action_in("https://help.example.com/account/sign-out", is_signed_in=True)
    assert action_in("https://support.example.com/access/logout")


@pytest.mark.parametrize("fields", [["url"], ["url", "links"]])
def test_a_link_is_known_by_its_text_or_label(web, fields):
    web.page("/", [f"/p{number}" for number in range(len(LABELLED))])
    for number, markup in enumerate(LABELLED):
        web.file(
            f"/p{number}",
            "<!doctype html><meta charset=utf-8>" + markup.replace("/x", f"/x{number}"),
            "text/html",
        )
    done = crawl(web.url, fields=fields)
    assert [path for path in web.paths if path.startswith("/x")] == []
    assert {done.fates[f"{web.url}x{number}"]["reason"] for number in range(len(LABELLED))} == {"action"}


def test_pages_about_actions_are_followed(web):
    texts = {
        "/help/how-to-log-out": "Log out",
        "/help/articles/123": "Sign out",
        "/help/article?id=12": "Sign out",
        "/help/sign-out": "Sign out",
        "/docs/logout": "Logout",
        "/one": "How to log out",
        "/two": "Logout best practices",
        "/three": "Delete duplicate rows",
        "/four": "logout()",
        "/five#sign-out": "Sign out",
        "/sql-delete.html": "DELETE",
        "/language/delete": "delete",
        "/delete-your-account": "Delete account",
        "/product": "Buy now",
        "/products/oil?variant=2": "Add to cart",
        "/beard-oil": "Add to cart",
        "/premium": "Remove",
        "/posts/3": "Show",
        "/support/answer/123": "Sign out",
        "/2024/05/why-i-left/": "Sign off",
        "/how-to-end-a-session": "Log out",
        "/konto/jak-sie-wylogowac": "Wyloguj się",
        "/services/trash": "Trash",
        "/services?id=12": "Trash",
        "/pisos?tipo=2": "Comprar",
    }
    web.fallback = catch_all(lambda path: [])
    markup = "".join(f"<a href={href}>{text}</a>" for href, text in texts.items())
    web.file("/", f"<!doctype html>{markup}<a href=/posts/3 data-method=delete>Destroy</a>", "text/html")
    crawl(web.url, fields=["url"])
    assert set(web.paths) == {"/", *(href.partition("#")[0] for href in texts)}


def test_a_label_counts_in_a_blog_or_a_help_centre(web):
    texts = {"/blog/bye": "Log out", "/help/exit": "Abmelden", "/blog/go?item=3": "Add to basket"}
    web.page("/", text="".join(f"<a href={href}>{text}</a>" for href, text in texts.items()))
    crawl(web.url)
    assert web.paths == ["/"]


def test_a_link_that_takes_a_filter_off_a_list_deletes_nothing(web):
    web.page("/shop?size=2&fit=1", text="<a href=/shop?size=2 title=Remove>x</a>")
    crawl(web.origin + "/shop?size=2&fit=1")
    assert "/shop?size=2" in web.paths


def test_a_crawl_with_a_session_leaves_a_manuals_own_logout_alone(web):
    web.page("/docs/", ["logout", "sign-out", "api/logout", "how-to-log-out"])
    crawl(web.origin + "/docs/", cookie=["session=1"])
    assert set(web.paths) == {"/docs/", "/docs/api/logout", "/docs/how-to-log-out"}
    crawl(web.origin + "/docs/", header=["Accept-Language: de"], fresh=True)
    assert {"/docs/logout", "/docs/sign-out"} < set(web.paths)


def test_check_leaves_alone_an_image_that_acts(web):
    icons = ["/icons/logout.svg", "/img/delete.png?v=2"]
    web.page("/", text="".join(f"<img src={src}>" for src in ["/sso/logout", "/cart/add/3", *icons]))
    skitter("check", web.url, "--delay", 0, code=3)
    assert set(web.paths) == {"/", *icons}


@pytest.mark.parametrize("bodies", [True, False])
def test_a_labelled_link_that_the_release_followed_is_not_requested_again(web, bodies):
    web.page("/", text="<a href=/bye>Later</a> <a href=/how>How to log out</a>")
    web.page("/bye")
    web.page("/how")
    crawl(web.url, bodies=bodies)
    body = html("Page /", text="<a href=/bye>Log out</a> <a href=/how>How to log out</a>")
    details = None if bodies else [(web.url + "bye", "Log out", ""), (web.url + "how", "How to log out", "")]
    with closing(sqlite3.connect(STATE)) as db, db:
        db.execute("UPDATE crawl SET counts = json_remove(counts, '$.screened')")
        db.execute(
            "UPDATE pages SET body = ? WHERE url = ? AND body NOT NULL", (compress(body.encode()), web.url)
        )
        links = LinkSet([web.url + "bye", web.url + "how"], [], details)
        db.execute("UPDATE links SET links = ? WHERE url_id = 1", (pack(links),))
    skitter("refresh", "--state", STATE)
    assert (web.hits["/bye"], web.hits["/how"]) == (1, 2)
    assert fates(STATE)[web.url + "bye"]["reason"] == "action"


def test_check_leaves_actions_alone_and_explain_says_why(web):
    web.page("/", ["/logout"], text="<a href=/bye>Sign out</a>")
    skitter("check", web.url, "--delay", 0, "--state", "checked")
    assert web.paths == ["/"]
    assert (
        "logout in its path signs out" in skitter("explain", web.url + "logout", "--state", "checked").stdout
    )


@pytest.mark.parametrize(
    "site", ["openjdk-17-doc", "python3.11-doc", "postgresql-doc-15", "debian-reference-zh-cn"]
)
def test_no_page_of_a_manual_is_an_action(site):
    root, parser = need_site(site), Parser(Settings(), ["url"], False)
    for file in pages_of(root):
        url, body = f"http://site.test/{file.name}", file.read_bytes()
        parsed = parser.parse(Job(url, 200, b"HTTP/1.1 200\nContent-Type: text/html", body))
        assert not action_in(url) and not action_in(f"http://site.test/{file.relative_to(root)}")
        assert not parsed.actions, file
        assert parsed.document or (parsed.location and b'http-equiv="refresh"' in body.lower()), file


def test_common_folders_are_spared_the_full_rules():
    folders = "articles posts products user topic item blog docs security".split()  # noqa: SIM905
    assert not [folder for folder in folders if may_name_action(f"/{folder}/")]
