"""`streamlit run app.py`. The `fairviz` command starts the same app."""

import streamlit as st

from fairviz.ui.server import app_arguments
from fairviz.ui.shell import main

app = st.App(main, **app_arguments())
