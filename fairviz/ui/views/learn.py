"""Learn: short lessons, each with a question, something to try and a takeaway."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from fairviz.ui import blocks, controls, state
from fairviz.ui.views.lessons import challenge, definition, feedback, gaming, measures, methods, own_label, proportion


@dataclass(frozen=True)
class Lesson:
    name: str
    question: str
    task: str
    takeaway: str
    run: Callable[[], None]


LESSONS = (
    Lesson(
        "α and β",
        "If A is like B, and B is like C, is A like C?",
        "Raise α until Espresso and Latte are look-alikes too. Then make every pair fair, by β or by coverage.",
        "α chooses which pairs are compared, and β how far their reach may differ. Likeness is not transitive, "
        "so look-alikes form chains, not tidy groups.",
        definition.alpha_and_beta,
    ),
    Lesson(
        "GS",
        "Can evening out two look-alikes make things worse?",
        "Step through the swaps. Then set Latte and Mocha to 2 lists each, and step through again.",
        "GS looks only inside a cluster. Lifting an item to match one neighbour can pull it away from others.",
        methods.greedy_steps,
    ),
    Lesson(
        "ER and λ",
        "What does a little more fairness cost?",
        "Try several λ from 0 to 16. Each leaves a point. Does a larger λ always buy more?",
        "λ is the most score that you would pay for fairness, and not what you do pay. A larger one buys more until "
        "no gap is left to close. Beyond that, the cost wanders.",
        methods.what_lambda_buys,
    ),
    Lesson(
        "Levelling down",
        "Can a recommender become perfectly fair by showing nothing?",
        "Hand the coffees' slots to Cake, one at a time, until the bias is 0.",
        "Two items that no one sees count as fair. Always read items hidden beside bias reduction.",
        definition.levelling_down,
    ),
    Lesson(
        "Jain's 0.89",
        "Why do the fairest possible lists score only 0.89?",
        "Try to beat 0.89 by editing the two lists. Then add a third guest.",
        "When the slots do not divide among the items, 1 is out of reach. The correction rescales to what is possible.",
        measures.jain,
    ),
    Lesson(
        "Blind spots",
        "What can each measure not see?",
        "Take Tea out of every list. Grow the menu past 8 items. Give everyone Espresso. Move Tea's vector.",
        "Every measure has a blind spot, so read several, and check which limits apply to your data.",
        measures.blind_spots,
    ),
    Lesson(
        "Challenge",
        "Can you remove every violation, at the least cost?",
        "Edit the guests' lists until no pair is unfair and nothing is hidden. Keep the score loss low.",
        "Sometimes a slot has to leave its cluster, which GS never allows. Flow plans all the coverage first.",
        challenge.by_hand,
    ),
    Lesson(
        "How a fairness number can be gamed",
        "Half of the unfair pairs are gone. Is the worst one any better?",
        "Raise λ to 1, and watch the count and the two films. Then aim at the shortfall, and last, mend this pair.",
        "A count rewards mending 2 against 1 as much as 169 against 0, and the first is cheaper. Read the size of the "
        "harm beside the count, and look at named items: a pair can also be closed by cutting the better shown one.",
        gaming.count_against_harm,
    ),
    Lesson(
        "Equal, or in proportion?",
        "Espresso is shown far more than its look-alikes. Is it simply better?",
        "Flat white is new, and Instant is not much liked. Change what fair means, and see whose gap each rule allows.",
        "Past demand excuses the newcomer's gap, since few have had the chance to buy it, and protects the poor item. "
        "The ratings say the opposite of both. A merit is only as good as its evidence.",
        proportion.equal_or_in_proportion,
    ),
    Lesson(
        "The rich get richer",
        "A hit is listed a second time, and people like the copy exactly as much. Does the copy catch up?",
        "Forty films get such a twin, with a tenth of the history. Guess first, then try each policy in turn.",
        "What is not shown is not clicked, and what is not clicked is not shown. A fix may have to stay on for good. "
        "This is a simulation, in a world fitted to the movies model.",
        feedback.rich_get_richer,
    ),
    Lesson(
        "The own label",
        "A shop quietly adds something to the scores of its own label. Who could tell?",
        "Raise the boost step by step. When does the label stand out among the sellers, and when do the scores show "
        "it?",
        "Some sellers are ahead with no help at all, so reach alone shows only a large boost, and the bias shows none. "
        "Setting what was served against the model's own scores shows a small one, and its size.",
        own_label.hidden_boost,
    ),
)


def show() -> None:
    names = {number: f"{number} · {lesson.name}" for number, lesson in enumerate(LESSONS, 1)}
    controls.segments("Lesson", names, state.bound("lesson"), pills=True, label_visibility="collapsed")
    lesson = LESSONS[state.get("lesson") - 1]
    blocks.finding(lesson.question)
    blocks.heading("Try this:", lesson.task)
    with st.container(key=f"lesson_{state.get('lesson')}"):
        lesson.run()
    blocks.notice(f"Takeaway: {lesson.takeaway}")
