"""Words that hint at what a sentence is for. They add to signals of no language."""

import re

# Scripts that put no spaces between words, or that glue endings to them.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"


class Cues:
    """Words and pairs of words, given with commas between them."""

    def __init__(self, *lists: str) -> None:
        cues = [cue.strip() for each in lists for cue in each.split(",")]
        self._unspaced = tuple(cue for cue in cues if re.match(f"[{UNSPACED}]", cue))
        self.spaced = frozenset(cues)

    def found(self, text: str, terms: set[str]) -> bool:
        if not self.spaced.isdisjoint(terms):
            return True
        return not text.isascii() and any(map(text.__contains__, self._unspaced))


RULE = Cues(
    "never, always, don't, dont, do not, must, mustn't, avoid, from now, going forward, remember",
    "rule, important, make sure, every time, whenever, only use, use only, no circumstances",
    "forbidden, not allowed, in mind, call me, stick to, at most, should not, shouldn't, note that",
    "nunca, siempre, jamás, recuerda, debes, no uses, sempre, jamais, lembre, toujours, ne pas",
    "n'oublie, retiens, désormais, nie, niemals, immer, ab jetzt, merke, merk, wichtig",
    "ricorda, non usare, nooit, altijd, onthoud, aldrig, alltid, nigdy, zawsze, pamiętaj, asla",
    "her zaman, jangan, selalu, đừng, luôn, никогда, всегда, запомни, нельзя, обязательно, ніколи",
    "завжди, ποτέ, πάντα, أبدا, دائما, تذكر, תמיד, לעולם, कभी, हमेशा",
    "不要, 永远, 始终, 总是, 必须, 必須, 禁止, 记住, 記住, 务必, 千万, 不能, 不许, 一律, 以后",
    "絶対, 必ず, 常に, ないで, 覚えて, 今後, 절대, 항상, 반드시, 마세요, 기억, ห้าม, เสมอ",
)
ORDER = Cues(  # Words that open an instruction on how to behave.
    "please, use, keep, reply, answer, respond, speak, prefer, no, only, all, every, stop, treat",
    "assume, address, be, stay, leave, format, when, if, usa, responde, utilise, réponds, antworte",
    "benutze, verwende, bitte, rispondi, отвечай, используй, не, 请, 別, 别, 只",
)
NORM = Cues("should, only, every, each, all, need to, has to, have to, want, nur, solo, только, 只")
PASSING = Cues(  # What happened once, or is asked for once.
    "today, yesterday, tonight, last night, this morning, right now, was, were, had, went, saw",
    "haha, lol, thanks, hello, nice, lovely, tell me, explain, give me, write a, think, thinking",
    "hoy, ayer, hoje, aujourd'hui, hier, heute, gestern, oggi, сегодня, вчера, 今天, 昨天, 今日",
    "昨日, 오늘, 어제",
)
COPULA = Cues("is, are, es, est, é, è, ist, sind, это, 是, です, 입니다")
STORY = Cues(  # The same words, in talk about oneself.
    "i never, i always, i don't, i've never, i've always, never mind, don't know, don't worry",
    "i remember, it's always, is always, always been, never been, must be, as always",
)
FACT = Cues(
    "my, our, we, we're, i'm, i am, i live, i work, i have, i prefer, i use, i hate, named",
    "i take, i own, i speak, i study, i can, i can't, i cannot, i don't, i've been, i've got",
    "mi, mis, soy, tengo, nuestro, nuestra, meu, minha, sou, mon, ma, mes, notre, je suis, j'ai",
    "mein, meine, unser, unsere, ich bin, mio, mia, nostro, mijn, onze, mój, moja, benim, saya",
    "мой, моя, мою, моего, моей, меня, наш, наша, мій, मेरा, मेरी, मेरे, שלי, tôi",
    "我的, 我叫, 我是, 我们, 我住, 我对, 我女, 我儿, 私の, 私は, うちの, 제 , 저는, 우리, ของฉัน",
)
MATTER = Cues(
    "name, called, allergic, allergy, budget, deadline, birthday, address, password, code, due",
    "port, version, number, prefer, limit, vegetarian, vegan, lives, live in, born, decided",
    "codename, key, id, account, phone, email, timezone, named, costs, price, target, goal",
    "llama, nombre, presupuesto, alérgico, alérgica, chama, orçamento, s'appelle, m'appelle",
    "allergique, heißt, heiße, allergisch, frist, chiama, heet, imię, budżet, зовут, бюджет",
    "аллергия, नाम, اسم, 名字, 叫, 预算, 过敏, 截止, 生日, 名前, 予算, アレルギー, 締め切り",
    "이름, 예산, 알레르기, ชื่อ",
)
CORRECTION = Cues(
    "actually, correction, instead, no longer, anymore, any more, changed, scratch, make that",
    "i meant, is now, are now, after all, forget, ignore, you may, can now, was wrong, switch",
    "switched, revoke, revoked, lifted, cancel, cancelled, disregard, never mind, second thought",
    "second thoughts, is fine, are fine, fine now, fine to, ok now, go back, from here, my mind",
    "corrección, en realidad, ya no, olvida, cambia, na verdade, en fait, finalement, oublie",
    "korrektur, eigentlich, nicht mehr, vergiss, doch, invece, correzione, eigenlijk, jednak",
    "теперь, поправка, исправление, вместо, 更正, 其实, 改成, 改为, 改用, 不再, 訂正, 変更",
    "やっぱり, 実は, 정정, 사실, 변경",
)
APPROVAL = Cues(
    "yes, yep, yeah, approved, approve, agreed, go ahead, do it, do that, proceed, lgtm, perfect",
    "looks good, sounds good, hold on, keep it, keep that, keep this, ja, oui, sí, sì, sim, да",
    "einverstanden, aprobado, approuvé, 好的, 同意, 可以, はい, 좋아",
)
FINDING = Cues(
    "because, cause, found, fixed, decided, fails, failed, passes, pass, passed, turns out, so the",
    "problem, issue, bug, instead, doesn't, does not, can't, cannot, conclusion, recommend, still",
    "porque, causa, parce, weil, ursache, perché, потому, причина, 因为, 原因, 問題, 때문, 원인",
)
INTENTION = Cues("let me, let's, i'll, i will, now let, now i, voy a, je vais, 让我, 我来")

_COMMON = Cues(
    "about, after, also, been, before, could, does, from, have, here, into, just, like, more, much",
    "need, only, over, please, really, should, some, than, that, their, them, then, there, these",
    "they, think, this, very, want, were, what, when, where, which, will, with, would, your",
)
_TELLING = frozenset(max(cue.split(), key=len) for cue in RULE.spaced | MATTER.spaced)


def is_common(word: str) -> bool:
    """Whether it says nothing of a sentence's subject."""
    return word in _COMMON.spaced or word in RULE.spaced or word in CORRECTION.spaced


def may_last(text: str) -> bool:
    """A quick test that passes nearly every sentence with a cue for a rule or a fact."""
    return not text.isascii() or not _TELLING.isdisjoint(text.lower().replace(",", " ").split())
