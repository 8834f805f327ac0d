"""The Streamlit dashboard and the replay."""
