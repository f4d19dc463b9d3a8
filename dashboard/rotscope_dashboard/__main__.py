"""The dashboard's process. `launch.command` says how to start it."""

from rotscope_collector.exit_with_parent import exit_with_parent

if __name__ == "__main__":
    exit_with_parent()  # before Streamlit's slow import

    from rotscope_dashboard.launch import Options
    from rotscope_dashboard.server import serve

    serve(Options.from_environment())
