"""Cut a heading into words, and class those that platforms build their headings from."""

import functools
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex

from mmreview.data.columns.fields import BOXES
from mmreview.model.scripts import UNSPACED

# Bars part a class into tiers, whose weights are fitted. A star stands for any ending.
_CLASSES = {
    "review": """review feedback testimonial avis critique rezension* resena opinion* opiniao opinia opinii
    opinie recension* recensie* recenz* ulasan omdome anmeldelse* arvostelu inceleme* velemeny nhanxet отзыв*
    відгук* κριτικη 评论 評論 影评 レビュー 口コミ クチコミ 感想 리뷰 후기 รีวิว مراجعة المراجعة ביקורת समीक्षा
    | comment commentaire komment* coment* commento commenti koment* yorum* opmerking* binhluan комментари* коментар*
    σχολι* 短评 留言 コメント 댓글 ความคิดเห็น ความเห็น تعليق التعليق نظر دیدگاه टिप्पणी""",
    "user": """user reviewer customer consumer buyer guest member contributor shopper traveler traveller
    profile client cliente usuario utilisateur utente kunde kunden benutzer nutzer gast gebruiker klant
    klient* uzytkownik* uzivatel* zakaznik* kullanici* musteri* pengguna pembeli pelanggan pengulas comprador
    acheteur kaufer huesped hospede ospite account patient student player critic respondent steamid nguoi khach
    пользовател* покупател* клиент* покуп* гост* 用户 用戶 买家 会员 會員 顾客 昵称 评论人 评论者 投稿者 ユーザー 会員
    購入者 리뷰어 작성자 계정 사용자 고객 회원 구매자 ผู้ใช้ ผู้รีวิว ลูกค้า ผู้ซื้อ عميل العميل مستخدم المستخدم کاربر
    | author auteur autor* verfasser yazar* penulis автор* 作者 著者 저자 writer""",
    "item": """item product prod goods listing place hotel restaurant property app package movie film book game
    course produkt* produit producto produto prodotto produk artikel article articulo articolo urun* sanpham
    tuote termek produs barang restoran* restaurante ristorante otel gmap recipe товар* продукт* фильм* отел*
    ресторан* 商品 产品 產品 宝贝 电影 酒店 景点 餐厅 製品 作品 ホテル 施設 상품 제품 영화 숙소 식당 สินค้า منتج المنتج
    محصول کالا מוצר उत्पाद
    | business post location venue tour attraction offer entity page object target tempat 가게 장소 업체
    | shop store company seller firm brand tienda loja boutique negozio sklep magaza* toko магазин* 店铺 店舗
    店 매장 브랜드 ร้าน
    | variant color colour option""",
    "text": """text body content texte texto testo tekst teksti inhalt contenu contenido conteudo contenuto
    inhoud tresc metin metni icerik isi teks noidung текст* 内容 內容 本文 正文 내용 본문 ข้อความ เนื้อหา نص متن
    | message description snippet caption remark descri* beschreibung omschrijving opis mensa* nachricht
    aciklama deskripsi описани* 描述 説明 설명""",
    "pros": """pro positiv* positif* like liked advantage vorteil* avantage ventaja vantage* vantaggi pluspunt*
    plus zalety klady olumlu kelebihan достоинств* плюс* переваг* 优点 優點 良い点 良かった 장점 좋은점 ข้อดี
    | good gut""",
    "cons": """con contra contro negativ* negatif* dislike disliked disadvantage nachteil* inconvenient
    desventaja desvantage* svantaggi minpunt* minus wady zapory olumsuz kekurangan недостатк* минус* недолік*
    缺点 缺點 悪い点 悪かった 단점 아쉬운 ข้อเสีย
    | bad schlecht improve""",
    "title": """title headline heading titel titre titulo titolo judul tytul baslik basligi uberschrift rubrik
    otsikko titlu tieude заголов* τιτλος 标题 標題 タイトル 題名 제목 หัวข้อ عنوان | summary subject betreff""",
    "name": """username nickname nick login pseudo никнейм ник ニックネーム 닉네임
    | name nom nombre nome naam navn namn nimi nama nazwa nazev jmeno imie nume nev isim ismi ad adi ten
    имя назван* назва наименовани* ονομα 名称 名稱 姓名 名前 名 이름 명 ชื่อ اسم الاسم نام שם नाम""",
    "rating": """rating star score sterne etoile estrella estrela stelle sterren calificacion puntuacion
    classificacao voto nota bintang puan* yildiz* ocena oceny gwiazdk* hvezd* hvezdick* betyg stjern* csillag stele
    arvosana cijfer sao skor оценк* оцінк* рейтинг* звезд* βαθμ* 评分 評分 评级 星级 星 打分 点数 おすすめ度 満足度 평점
    별점 점수 คะแนน ดาว امتیاز نجوم דירוג रेटिंग
    | overall grade rate note satisfaction gesamt*
    | bewertung* valoracion* avaliac* valutazion* evaluation beoordeling* hodnoceni degerlendirme* penilaian
    ertekeles vurdering danhgia 评价 評價 評価 평가 تقييم التقييم""",
    "thumb": """recommend recommended recommendation recommande* recomend* empf* polec* votedup
    рекоменд* 推荐 추천 おすすめ""",
    "image": """image img photo picture pic media mediaitem attachment gallery bild bilde* foto* imagen*
    imagem immagin* afbeelding* gambar zdjeci* resim* gorsel* hinhanh фото* изображени* 图片 圖片 照片 晒图 画像 写真
    사진 이미지 รูป ภาพ صور صورة تصویر""",
    "time": """date time timestamp datetime datum dato fecha tanggal tgl waktu tarih* ngay thoigian ctime when
    дата даты время ημερομηνια 日期 时间 時間 日付 日時 日 날짜 일시 일자 일 시간 วันที่ เวลา تاريخ التاريخ تاریخ תאריך""",
    "event": """created create creation submitted submit submission written reviewed posted added erstellt
    criacao creacion создани* 发表 发布 创建 投稿 작성 등록
    | published publish publication publica* at
    | updated update modified modification edited 更新 追评 수정
    | stay stayed visit visited travel experience purchase purchased read checkin 입실 방문 入住 宿泊 購入""",
    "extreme": "best worst",
    "email": "email mail correo courriel eposta 邮箱 メール 이메일",
    "id": "id uid uuid guid идентификатор 编号 番号 번호 아이디 | code key codigo kod ref pk 代码 コード 코드",
    "code": "asin | sku handle slug артикул | gtin ean upc isbn cid",
    "category": """category categories genre department kategor* categori* категори* 类别 分类 类目 カテゴリ
    ジャンル 카테고리 หมวด""",
    "link": "url uri link href src path file filename enlace lien ссылк* 链接 링크",
    "size": """large huge big | normal medium standard | original full fullsize fullxfull hd
    | | small compact preview | thumbnail thumb tiny mini square""",
    "filler": """of the and on by de du des del do da di la l d e im node edge attribute field data info
    detail value display external public main primary top all list size utc gmt iso unix epoch millis ms
    since second raw rendered plain html last unit attribution unpublished uploaded given source""",
    "own": "my your",
    "not": "not didn didnt don dont least nicht 不 비",
    "other": """reply replies replied response respond responded answer owner developer merchant vendor host
    admin moderator moderation internal private antwort* antwoord reponse respuesta resposta risposta
    odpowiedz balasan cevap yanit* phanhoi ответ* відповід* 回复 回覆 返信 답변 답글 رد پاسخ
    | count number num total helpful helpfulness vote useful funny anzahl cantidad quantity qty jumlah sayisi
    liczba количеств* полезн* 数 數 点赞 有用 参考 수 도움 จำนวน عدد تعداد
    | average avg mean aggregate distribution durchschnitt* promedio moyenne средн* 平均 평균
    | video avatar icon logo badge flag banner cover social 头像 视频 動画 프로필
    | translated translation language lang sentiment excerpt predicted label
    | order reservation transaction bestell* pedido commande siparis* заказ* 订单 注文 주문
    | scraped crawled fetched seen joined release released publisher director job
    | version status state type ip address range max min scale length width height reason error conflict
    uncertainty suspect view question tag keyword relative subrating secondary price country city device
    decision mmreview""",
}
_LONGEST = 20
_CASED = r"\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+"
_WORD = regex.compile(rf"{_CASED}|[\p{{Lo}}\p{{Lm}}\p{{M}}]+")
_RUN_TOGETHER = regex.compile(rf"[{UNSPACED}\p{{Hangul}}]")
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}])\p{M}+")
_BARE_LETTERS = str.maketrans("ıİđĐłŁøß", "iIdDlLos")


class Word(NamedTuple):
    text: str
    group: str = "unknown"
    tier: int = 0


def _plain(text: str) -> str:
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.translate(_BARE_LETTERS)))
    return unicodedata.normalize("NFC", bare)


_WORDS = {
    _plain(word).casefold(): Word(word.rstrip("*"), group, tier)
    for group, tiers in _CLASSES.items()
    for tier, words in enumerate(tiers.split("|"))
    for word in words.split()
}


def _known(text: str) -> Word | None:
    stems = (f"{text[:cut]}*" for cut in range(len(text), max(len(text) - 4, 2), -1))
    return next(filter(None, map(_WORDS.get, (text, text.removesuffix("s"), *stems))), None)


def _compound(text: str) -> list[Word]:
    """One word, or two known ones that are written as one."""
    if word := _known(text):
        return [word]
    halves = ((_known(text[:cut]), _known(text[cut:])) for cut in range(3, min(len(text), _LONGEST) - 1))
    return next(
        ([first, last] for first, last in halves if first and last and first.group not in BOXES), [Word(text)]
    )


def _unspaced(text: str) -> Iterator[Word]:
    """The longest known word at each place, and what lies between them."""
    start = position = 0
    while position < len(text):
        ends = range(min(len(text), position + _LONGEST), position, -1)
        if end := next((end for end in ends if text[position:end] in _WORDS), None):
            yield from [Word(text[start:position])] if start < position else []
            yield _WORDS[text[position:end]]
            start = end
        position = end or position + 1
    yield from [Word(text[start:])] if text[start:] else []


@functools.lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[Word, ...]:
    texts = [text.casefold() for text in _WORD.findall(_plain(name[:200]))]
    words: list[Word] = []
    while texts:
        text = texts.pop(0)
        if texts and (pair := _WORDS.get(text + texts[0].removesuffix("s"))) and pair.group != "name":
            words.append(pair)
            del texts[0]
        else:
            words += _unspaced(text) if _RUN_TOGETHER.match(text) else _compound(text)
    return tuple(words)
