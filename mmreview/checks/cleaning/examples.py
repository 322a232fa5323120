"""Made-up examples, parted by bars. No review is searched for them: they teach a head on the encoder."""

import re

# What a platform says about a review.
NOTICES = """
    This user did not write a review. | The customer left a rating but no comment. | No comment was given.
    This review has no text. | The reviewer wrote nothing. | The buyer has not filled in the review.
    No written review | Rated without a comment | No comment | No content | No text | Empty review
    Not filled in | The user left this field blank. | This guest didn't leave a comment. | No feedback left
    Star rating only | No details were provided. | Comment not available
    The buyer did not rate in time, so the system gave a positive rating by default. | Default rating
    Automatic feedback by the system | No Positive | No Negative | No positive comments entered
    No negative comments entered | No pros given | No cons given | Not specified | Five Stars | Four Stars
    Three Stars | Two Stars | One Star | This review has been hidden.
    This comment was removed by a moderator. | Deleted by the user
    [This review was collected as part of a promotion.] | This is an incentivized review.
    The reviewer received this product for free in exchange for a review. | Review of a free sample
    (I was given a free product to test in return for my opinion.) | Sponsored review
    [I got this item in exchange for an honest review.] | Product tester's review of a free product
    The author was entered in a prize draw for writing this review. | Review from a verified buyer
    This review was collected by invitation after a purchase. | This review was translated automatically.
    This review was originally posted on the maker's website. | Sent from my mobile device
    Posted using the mobile app | Was this review helpful to you? | Click to read the full review
    Es wurde kein Bewertungstext verfasst. | Avis déposé sans commentaire | Valoración sin texto
    Avaliação sem comentário | Оценка без текста отзыва | Tidak ada komentar | Không có nội dung đánh giá
    该顾客没有留下文字评论 | 未填写 | 超时未评价，自动好评 | 本文は入力されていません
    등록된 후기 글이 없습니다 | 리뷰 내용 없음 | 고객이 남긴 글이 없습니다
    用户没有写评论，系统给出默认评价 | 没有填写内容 | 系统自动给出好评
"""
# What customers say, chosen to lie close to those.
VERDICTS = """
    Nothing | Nothing at all | None | No | Everything | Nothing to dislike | Nothing was good
    Nothing special | No complaints | No problems | No issues so far | Nothing to complain about
    I liked nothing | All good | Good | Very good | Bad | Okay | Not bad | Not good | Excellent | Awful
    Useless | Perfect | Thank you | Positive | Negative | Neutral | Never arrived | Five star service
    Please check the goods before sending them. | Terrible, do not buy | I love it | Not recommended
    I recommend it to everyone | Waste of money | Must buy | It does not work | It broke after a week.
    I did not receive my order | The seller does not answer | Nobody replied to my messages.
    Not as described | The wrong colour was sent. | The box was empty. | No instructions in the box
    A part is missing | No signal | I have not tried it yet | Not for me | Good product, fast delivery
    It was a gift | Worth the price | Great purchase | Happy customer | Location | The staff | Breakfast
    Battery | Runs small | See through | Nice details | Good phone | The app does not open | I can't log in
    Customer service is bad | Not impressed | Mixed feelings | Five star quality
    Deserves more than five stars | Zero stars | It does not deserve even one star
    Do not trust the good reviews | The other reviews are right | Read the reviews first
    So many compliments | I got a refund | They sent a free gift with it | I bought it on sale
    I will order again | Got it today | The worst thing that I have ever bought.
    I really wanted to like this. | This is my favourite so far.
    I am very happy with this product and would buy it again. | The quality is poor and I sent it back.
    My review was deleted. | They hide bad reviews. | I can't write a comment | Bad rating from me
    Only three stars | One star off | No response | No answer to my complaint | No user manual | No receipt
    No tracking number | Parcel not received | The sample was not included. | The text is hard to read
    Nothing to report | I received it for free. | I got a free sample and I love it!
    Keine Anleitung | Aucune réponse | Pas reçu | Нет инструкции | 没有回复 | 没有发票 | 没收到 | 설명서 없음
    Visit our website for a discount | Use my code to get free coins | Contact me to earn money from home
    Nichts | Keine Mängel | Nicht zu empfehlen | Rien | Très déçu | Nada | No funciona | Não gostei | Ничего
    Нет | Всё отлично | Yok | Bagus | Barang tidak sesuai pesanan | Hàng đẹp | Không hài lòng | 没有 | 无
    好评 | 差评 | 质量很差 | 东西不错 | 特になし | 良かったです | 없음 | 좋아요 | 별로예요 | ดีมาก | ممتاز
"""


def listed(examples: str) -> tuple[str, ...]:
    return tuple(re.split(r"\s*[|\n]\s*", examples.strip()))
