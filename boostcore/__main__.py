"""``python -m boostcore script.py`` runs an unchanged program on boostcore."""

from boostcore.dropin.command import main

if __name__ == "__main__":
    main()
