from fairviz.ui.views.compare import show

show()
