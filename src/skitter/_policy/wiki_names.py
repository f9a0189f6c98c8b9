"""What MediaWiki calls the namespace of its special pages: `NS_SPECIAL` in each of its language files."""

_NAMES = """
    Amẓli Aparteko Aptaca Arbednek Arbennek Arbennig Arnawlı Arnaýı Astamiwa Bağse Berezi Dibar
    Diŋ'gahim Doaimmat Doxmeli Eihhrâhpa Er_lheh Erenoamáš Eri Erikoine Especial Espesial Espesiat
    Espesiál Espesyal Espezial Extra Husus Ibidasanzwe Ihü_kárírí Immikkut Impotant Ippiziari
    Ispetziale Istimewa Istimiwa Jagleel Kasi’iked Kerfissíða Khas Kingal_nanaq Kotakahi Kusuih
    Kusus Këcëweek Maalum Maasus Mahsus Makehe Manokana Maxsus Mba'echĩchĩ Kasi'iked Mirunggan Natatangi
    Nōncuahquīzqui Papa_nui Patikos Pinaurog Posebno Pàtàkì Sapak Sapaq Schbezial Schbädsjaal
    Serstakt Serstakur Seviškuo Shpezjal Si_tohude Sipeciås Sipesol Soronko Specala Speciaal
    Special Speciala Specialaĵo Speciale Specialine Specialis Specialne Specialnje Specialus
    Speciaol Speciel Specioal Speciàle Speciális Speciální Speciâl Speciālin Specjalna Specjalnô
    Specēlos Speisialta Spesiaal Spesial Spesyal Spetziali Spezial Speçałe Speçiale Speċjali
    Spiciali Spèciâl Spécial Syndrig Szpecyjalna Sònraichte Tallituslehekülg Taybet Tek-pia̍t
    Toiminnot Tooimah Uslig Uzalutno Uzzig Vonọtaun Wat_khwo Wiki Xususi Xüsusi Xısusi iked
    khaas kin_iniptnaq pinakisumaljiyan rirci sazumaay Èspésyal Özel Ýörite Đặc_biệt Špeciálne
    Ειδικό Ειδικόν Адмысловае Аналлаах Арнайы Атайын Аҥылу Башка Башка_тевень Башхо Белхан Вижа
    Гӏулакха Къуллугъирал_лажин Къуллукъ Көдлхнə Көдлхнә Лӱмын_ыштыме Махсус Нарочьна Окреме
    Отсасян Панель Посебно Сæрмагонд Служебная Специални Специјална Специјални Спеціальна
    Спеціальні Спецӹлӹштӓш Спэцыяльныя Тусгай Тускай Тусхай Хъулухъалъулаб Цастәи Шпеціална
    Ярҙамсы Ятарлă Սպասարկող באַזונדער באזונדער מיוחד ئالاھىدە اؤزل ارنايى تایبەت حاص خاص شا
    ویژه ځانگړی ځﺎﻧګړی ڤیجە ۆێک ܕܝܠܢܝܐ ހާއްޞަ ޚާއްސަ ߞߙߍߞߙߍߣߍ߲ खास बिशेष विशेश विशेष विशेषः
    विशेषम् विसेस বিশেষ ਖ਼ਾਸ ਖਾਸ વિશેષ ବିଶେଷ சிறப்பு ప్రత్యేక ವಿಶೇಷ ವಿಸೇಸೊ പ്രത്യേ പ്രത്യേകം
    විශේෂ พิเศษ ພິເສດ တဲး၀ါး တၟေင် အထူး ၶိုၵ်ႉတွၼ်း სპეციალური ልዩ ፍሉይ ពិសេស ᨻᩥᩔᩮ ᱟᱥᱚᱠᱟᱭ 特別 特殊
    ꠛꠤꠡꠦꠡ ꯑꯈꯟꯅꯕ 특 특수 특수기능
"""
SPECIAL_NAMESPACES = frozenset(_NAMES.split())
