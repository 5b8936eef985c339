from fairviz.ui.views.item import show

show()
