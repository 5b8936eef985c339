"""The lesson on the feedback loop."""

import streamlit as st

from fairviz.present.charts.simulation import curves
from fairviz.present.words import simulation as words
from fairviz.simulation.scenario import Scenario
from fairviz.simulation.simulation import Simulation
from fairviz.ui import blocks
from fairviz.ui.components import plot
from fairviz.ui.library import LIBRARY
from fairviz.ui.views.lessons.controls import kept
from fairviz.ui.views.simulate import growing, simulation_job

CHOICES = {
    "Do nothing": Scenario(seeds=1, policies="none"),
    "Show one slot in ten at random": Scenario(seeds=1, policies="none,random"),
    "Let twins share their slots": Scenario(seeds=1, policies="none,share"),
    "Share for ten rounds, then stop": Scenario(seeds=1, policies="none,share", stop_after=10),
}


def rich_get_richer() -> None:
    choice = st.radio("Policy", list(CHOICES), horizontal=True, **kept("lesson_policy"))
    movies = LIBRARY.open("movies")
    growing(simulation_job(movies, movies.request(scenario=CHOICES[choice])), _draw)


def _draw(result: Simulation | None) -> None:
    if result:
        blocks.heading(words.headline(result, words.first_pair(result)), " ".join(words.verdicts(result)))
        plot(curves(result, "twin_share", None, 280), "lesson_rounds", "The twins' share of reach, round by round")
