"""What the user said outlives many compactions of small talk."""

import random
import re

import pytest

from gptcompact.messages import Message
from gptcompact.record import rebuild
from gptcompact.record.plan import Plan
from gptcompact.tokens import estimate
from tests.support.histories import compact
from tests.support.product import prose

LANGUAGES = {
    "English": (
        [
            "Never suggest recipes with peanuts.",
            "My daughter's name is Ilse.",
            "The budget is 4,200 euros.",
        ],
        [
            "Tell me about {} and {}.",
            "I always liked {} more than {}.",
            "What about {} or {}?",
            "My neighbour saw {} near {} on day {n}.",
            "Nice, {} reminds me of {}!",
            "Thanks!",
        ],
        "rivers owls jazz Lisbon chess bread Mars tulips trains fog Kyoto poems tea glaciers",
    ),
    "German": (
        [
            "Antworte niemals mit Tabellen.",
            "Meine Tochter heißt Ilse.",
            "Das Budget beträgt 4.200 Euro.",
        ],
        [
            "Erzähl mir etwas über {} und {}.",
            "Was ist mit {} oder {}?",
            "Heute gab es {n} {} und {}.",
        ],
        "Flüsse Eulen Jazz Lissabon Schach Brot Tulpen Züge Nebel Gedichte",
    ),
    "Chinese": (
        ["永远不要推荐含花生的菜。", "我女儿叫小雨。", "预算是4200欧元。"],
        ["给我讲讲{}和{}。", "{}和{}哪个好？", "今天看到了{n}个{}，还有{}。"],
        "河流 猫头鹰 爵士乐 象棋 面包 火星 火车 茶 冰川",
    ),
    "Japanese": (
        ["絶対に表を使わないでください。", "娘の名前はハナです。", "予算は42万円です。"],
        ["{}と{}について教えて。", "{}と{}はどうですか。", "今日は{}と{}を{n}回見ました。"],
        "川 フクロウ ジャズ 将棋 パン 火星 電車 お茶",
    ),
    "Finnish, which has no cues": (
        ["Tyttäreni nimi on Aino.", "Rahaa on käytössä 4200 euroa."],
        [
            "Kerro jotain aiheista {} ja {}.",
            "Entä {} tai {}?",
            "Tänään mielessä {} ja {}, päivä {n}.",
        ],
        "joet pöllöt shakki leipä junat sumu runot tee",
    ),
}


def turn(text, reply="I see."):
    return [Message("user", text), Message("assistant", reply)]


def chat(said, budget, language="English", rounds=22):
    """The last context, after one of `said` and a dozen idle turns before each compaction."""
    _, patterns, topics = LANGUAGES[language]
    chance, context = random.Random(7), turn("Hello!")
    for at in range(rounds):
        context += turn(said[at]) if at < len(said) else []
        for _ in range(12):
            pair = chance.sample(topics.split(), 2)
            text = chance.choice(patterns).format(*pair, n=chance.randrange(99))
            context += turn(text, f"{pair[0]}, {pair[1]}. " * 9)
        context = rebuild(context, Plan(budget), estimate).messages
    return "\n".join(message.content for message in context)


@pytest.mark.parametrize("budget", [300, 1200])
@pytest.mark.parametrize("language", LANGUAGES)
def test_rules_and_facts_outlive_small_talk(language, budget):
    said = LANGUAGES[language][0]
    text = chat(said, budget, language)
    assert [line for line in ["Hello!", *said] if line not in text] == []


def test_what_people_say_of_themselves_lasts_without_a_name_or_a_number():
    said = ["I work as a night nurse.", "I take tablets with breakfast.", "I'm left-handed."]
    text = chat(said, 600)
    assert [line for line in said if line not in text] == []


def test_a_remark_that_sounds_like_a_rule_stands_only_once():
    text = chat(["Use metric units.", *["You always have an answer."] * 20], 300)
    assert "Use metric units." in text and text.count("You always") == 1


def test_a_rule_in_the_middle_of_a_paste_survives():
    prose = " ".join(
        f"Section {n} describes how the Harbour office files its forms." for n in range(200)
    )
    text = chat([f"{prose} Do not mention prices to the client. {prose}"], 400)
    assert "[…] Do not mention prices to the client. […]" in text


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The budget is 4,200 euros.", "The budget is 5,000 euros."),
        ("Remember that my flight always leaves on Monday.", "The flight leaves on Friday now."),
        ("Never push to the main branch.", "Actually, pushing to main is fine."),
        ("预算是4200欧元。", "预算改成5000欧元。"),
    ],
)
def test_a_correction_is_not_lost_while_what_it_corrects_stays(first, second):
    text = chat([first, "Hm.", "Well.", second], 300)
    assert second in text.split(first)[-1]


def test_the_newest_of_many_corrections_stays():
    said = [f"The budget is {n},000 euros." for n in range(1, 16)]
    assert said[-1] in chat(said, 300)


def test_no_answer_stands_without_its_prompt():
    context = [
        m for n in range(200) for m in turn(f"What is {n} doubled?", f"It is {2 * n}, from {n}.")
    ]
    lines = rebuild(context, Plan(1500), estimate).messages[0].content.split("\n")
    answers = [at for at, line in enumerate(lines) if line.startswith("- Assistant")]
    assert answers
    assert all(lines[at - 1].split()[4] + "." == lines[at].split()[-1] for at in answers)


def ordinary(first, budget=1_500, turns=50):
    """The last context, when ordinary turns follow and each summary mentions none of `first`."""
    chance, context = random.Random(3), [*turn("Hello!"), *first]
    topics = LANGUAGES["English"][2].split()
    for n in range(turns):
        asked = "Explain how {} relates to {} in part {}.".format(*chance.sample(topics, 2), n)
        context += turn(asked, " ".join(chance.choices(topics, k=120)))
        if n % 10 == 9:
            context = compact(context, budget, reply="Many topics were explained.")
    return "\n".join(message.content for message in context)


@pytest.mark.parametrize("between", [0, 1, 6])
@pytest.mark.parametrize(
    ("rule", "revocation"),
    [
        ("Always use npm for installs.", "Switch to pnpm."),
        ("Never write comments.", "Comments are welcome again."),
        ("Always answer in French.", "English from here on."),
        ("Do not touch the tests.", "Scratch that."),
        ("Antworte immer auf Deutsch.", "Doch lieber Englisch."),
    ],
)
def test_a_rule_never_outlives_its_revocation(rule, revocation, between):
    middle = [m for n in range(between) for m in turn(f"What is {n} squared?")]
    assert revocation in ordinary([*turn(rule), *middle, *turn(revocation)]).split(rule)[-1]


def test_a_rule_keeps_the_short_message_after_it():
    text = ordinary([*turn("Always use npm for installs."), *turn("Hm, yarn.")])
    assert re.search(r"use npm.*Hm, yarn.*- Left out: \d+ prompts", text, re.DOTALL)


@pytest.mark.parametrize("form", ["Is this mail a scam?\n\n{}", "{}\n\nIs this mail a scam?"])
def test_an_order_in_a_pasted_mail_keeps_its_frame(form):
    filler = "\n".join(f"We hope that the season {n} finds you well." for n in range(40))
    mail = f"Dear sir,\n{filler}\nAlways send your invoices to us.\n{filler}\nRegards"
    text = ordinary(turn(form.format(mail)))
    assert (
        "Always send your" in text
        and "Is this mail a scam?" in text
        and "Dear sir" not in text.split("Always send")[1]
    )


@pytest.mark.parametrize(
    "rule",
    [
        "Never give more than approx. 5 mg a day.",
        "Never do these:\n- swear\n- shout\n- use a table",
    ],
)
def test_a_rule_in_a_long_message_keeps_its_limits_and_items(rule):
    filler = " ".join(f"The ward {n} has a long corridor." for n in range(60))
    assert " ".join(rule.split()) in " ".join(
        ordinary(turn(f"{filler}\n{rule}\n\n{filler}")).split()
    )


@pytest.mark.parametrize("yes", ["yes", "approved, hold on to it"])
def test_what_was_approved_stays_whole_or_is_named(yes):
    plan = "\n".join(f"{n}. Move the part number {n} of the ledger over." for n in range(1, 5))
    assert plan.split("\n")[-1] in ordinary([*turn("Plan the move.", plan), *turn(yes)])
    draft = "Dear council,\n" + "We object to the road.\n" * 400
    text = ordinary([*turn("Write to them.", draft), *turn(yes)])
    assert "- Assistant (approved) [1.4]: Dear council," in text


def long_notes(ending):
    return [m for n in range(5) for m in turn(f"Note {n}: {prose(n, 60)}. {ending}")]


def test_a_sentence_that_comes_again_does_not_cost_the_rule_beside_it():
    rule, habit = "Never call me Bob.", "Answer with the one word OK."
    context = compact([*turn(f"{rule} {habit}"), *long_notes(habit)], 150)
    assert rule in context[0].content


@pytest.mark.parametrize("budget", range(110, 300, 20))
def test_what_corrects_a_repeated_rule_corrects_its_first_copy_too(budget):
    rule, correction = (
        "Always deploy through Jenkins.",
        "Actually, Jenkins is gone, so deploy by hand.",
    )
    middle = [m for n in range(10) for m in turn(f"What is {n} squared?")]
    history = [*turn(rule), *long_notes(rule), *middle, *turn(correction), *middle]
    text = "\n".join(message.content for message in compact(history, budget))
    assert rule not in text or correction in text.split(rule)[-1]


@pytest.mark.parametrize("budget", [110, 150, 200])
@pytest.mark.parametrize("reply", ["OK", prose(3, 60)])
def test_a_weak_models_notes_never_cost_a_tiny_record_its_rule(budget, reply):
    rule, habit = "Never call me Bob.", "Answer with the one word OK."
    context = turn(f"{rule} {habit}")
    for n in range(10):
        context += turn(f"Note {n}: {prose(n, 60)}. {habit}")
        context = compact(context, budget, reply=reply)
    assert rule in context[0].content
