from fairviz.ui.views.data import show

show()
