from fairviz.ui.views.mitigate import show

show()
