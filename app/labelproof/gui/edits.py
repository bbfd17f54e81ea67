from labelproof.gui.session import Session

ask_class = Session.ask_class
