def studies() -> None:
    """List the bundled studies."""
    import textwrap

    from unanchor.study.load import bundled_studies, load_study
    from unanchor.wording import count

    for name in bundled_studies():
        study = load_study(name)
        sizes = f"{count(len(study.questions), 'question')}, {count(study.samples, 'sample')}"
        line = f"{name:<12} {study.description} ({sizes})"
        print(textwrap.fill(line, 80, subsequent_indent=" " * 13))
    print("\nRun one with `unanchor run NAME --model M`; copy one with `unanchor init NAME`.")
