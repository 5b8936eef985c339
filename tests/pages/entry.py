"""The script that AppTest runs. Beside `app.py`, Streamlit would take `pages/` for a navigation of its own."""

from fairviz.ui.shell import main

if __name__ == "__main__":
    main()
