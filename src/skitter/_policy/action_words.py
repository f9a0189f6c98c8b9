"""What sites call signing out, buying and deleting. URLs use the same words without their spaces and accents."""

from __future__ import annotations

import unicodedata


def letters_of(text: str) -> str:
    """Without case, accents, digits, spaces and punctuation."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", text.lower().replace("\u0131", "i"))))


def _phrases(listed: str) -> dict[str, str]:
    """Each phrase, and its letters."""
    return {phrase.strip(): letters_of(phrase) for phrase in listed.split(",")}


def _words(listed: str) -> frozenset[str]:
    return frozenset(map(letters_of, listed.split()))


SIGN_OUT = _phrases(
    """log out, log off, sign out, sign off, log me out, sign me out, click here to log out, end session,
    abmelden, ausloggen, abmeldung, déconnexion, se déconnecter, déconnecter, me déconnecter, déconnectez-vous,
    fermer la session, cerrar sesión, cerrar la sesión, finalizar sesión, desconectar, desconectarse, salir, sair,
    terminar sessão, encerrar sessão, tancar sessió, tanca la sessió, esci, disconnetti, disconnettiti, uitloggen,
    afmelden, log uit, logga ut, logg ut, log ud, log af, kirjaudu ulos, logi välja, wyloguj, wyloguj się, odhlásit,
    odhlásit se, odhlásiť, odhlásiť sa, odhlášení, odjava, odjavi se, kijelentkezés, deconectare, atsijungti,
    çıkış, çıkış yap, oturumu kapat, đăng xuất, keluar, log keluar, выйти, выход, выйти из аккаунта,
    выйти из системы, вийти, вихід, изход, одјава, αποσύνδεση, התנתק, התנתקות, تسجيل الخروج, تسجيل خروج, خروج,
    लॉग आउट, साइन आउट, লগ আউট, ออกจากระบบ, 退出, 退出登录, 退出登錄, 登出, 注销, 註銷, 安全退出, ログアウト,
    サインアウト, ログオフ, 로그아웃, jetzt abmelden, not you? log out, not you? sign out, izrakstīties,
    ieșire, secure logout, yes log out, yes log me out, sign out from all devices, log out from all devices,
    close session, sitzung beenden, desconexión, cierra sesión, salir de la cuenta, pechar sesión, termina sessione,
    saioa itxi, amaitu saioa, logg av, logga av, útskrá, skrá út, kilépés, odjavite se, güvenli çıkış, allgofnodi,
    mag-log out, завершить сеанс, 退出账号, 退出登陆, 注销登录, 登出帳號, ログアウトする"""
)
BUY = _phrases(
    """add to cart, add to basket, add to bag, add to trolley, add to shopping cart, add to shopping bag,
    add to my cart, add to your cart, add to wishlist, in den warenkorb, in den warenkorb legen, in den einkaufswagen,
    zum warenkorb hinzufügen, ajouter au panier, añadir al carrito, agregar al carrito, añadir a la cesta,
    adicionar ao carrinho, aggiungi al carrello, in winkelwagen, in winkelmand, toevoegen aan winkelwagen,
    lägg i varukorg, lägg i varukorgen, læg i kurv, tilføj til kurv, legg i handlekurv, lisää ostoskoriin,
    dodaj do koszyka, přidat do košíku, kosárba, adaugă în coș, sepete ekle, thêm vào giỏ, thêm vào giỏ hàng,
    tambah ke keranjang, добавить в корзину, додати в кошик, додати до кошика, προσθήκη στο καλάθι, הוסף לסל,
    أضف إلى السلة, 加入购物车, 加入購物車, カートに入れる, カートに追加, 장바구니 담기, put in basket,
    in den korb, ajouter au chariot, añadir al carro, agregar al carro, legg i handlevogn, vložit do košíku,
    pridať do košíka, dodaj u košaricu, 加入购物袋, 放入购物车, カートへ入れる, หยิบใส่ตะกร้า, افزودن به سبد خرید"""
)
# These also lead to product pages and to the cart itself, so they count only with a query.
MAY_BUY = _phrases("buy now, в корзину, do koszyka, do košíku, do košíka, comprar, купить, kaufen, acheter")
DELETE = _phrases(
    """delete, remove, destroy, trash, move to trash, empty cart, löschen, entfernen, supprimer, effacer, eliminar,
    borrar, excluir, apagar, remover, elimina, rimuovi, cancella, verwijderen, verwijder, ta bort, radera, slet, slett,
    poista, usuń, smazat, odstranit, törlés, șterge, sil, xóa, hapus, удалить, видалити, διαγραφή, מחק, حذف, ลบ,
    删除, 刪除, 移除, 削除, 削除する, 삭제, kommentar löschen, beitrag löschen, eintrag löschen, konto löschen,
    artikel entfernen, artikel löschen, 删除评论, コメントを削除"""
)
# What may follow a label's phrase: "Delete this comment", but not "Delete duplicate rows".
FILLERS = _words(
    """now here this my the all it permanently item post comment account entry file record product message user
    photo image page from cart basket bag list wishlist logout delete everywhere ce cet cette le mon du commentaire
    compte panier este esta el mi del comentario cuenta carrito da conta questo commento reactie komentarz
    из профиля аккаунта комментарий запись از حساب order task booking note forever larticle produit producto produkt
    товар komentar"""
)
CARTS = _words(
    """cart basket bag shoppingcart wishlist warenkorb panier carrito cesta carrinho carrello winkelwagen winkelmand
    koszyk kosik varukorg kurv sepet korzina"""
)
ADD = _words(
    "add additem addproduct hinzufügen hinzufuegen ajouter agregar añadir adicionar aggiungi toevoegen dodaj ekle"
)
# What a URL may say is deleted: /delete-comment/4, /photo_delete.php?id=4.
THINGS = _words(
    """item post comment account user file entry record product id photo image message msg thread topic article note
    ticket reply order task booking"""
)

# Folders of pages that are about something, where "logout" is a subject.
MANUALS = _words(
    """doc docs documentation manual manuals guide guides learn developer developers dokumentation documentacion
    handbuch anleitung anleitungen manuel"""
)
HELP = _words(
    """help helpcenter helpcentre support faq faqs kb knowledgebase hc hilfe aide ayuda ajuda aiuto hulp hjalp hjelp
    hjaelp ohjeet pomoc napoveda yardim bantuan spravka"""
)
REFERENCES = _words(
    """man reference ref tutorial tutorials howto javadoc apidocs apireference commands cli methods functions glossary
    dictionary dictionnaire diccionario define definition"""
)
# These are also what an application calls its records, as in /articles/3/delete.
COLLECTIONS = _words(
    "blog article articles tag tags tagged category topics package packages plugins features"
)
READING = MANUALS | HELP | REFERENCES | COLLECTIONS
