from fairviz.ui.views.groups import show

show()
